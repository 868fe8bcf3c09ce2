"""The decoders of a trained model, before their weights are tuned."""

import logging
from collections.abc import Sequence
from pathlib import Path

from senone.corpora.corpus import Corpus
from senone.formats.dictionary import write_dictionary
from senone.formats.slf import write_lattice
from senone.graphs.units import Units
from senone.pipeline.decoding import Decoder
from senone.pipeline.decoding.words import WordNetwork
from senone.pipeline.runs.folder import DICTIONARY_FILE, WORD_LATTICE_FILE
from senone.pipeline.settings import Experiment, ScoredJob, TrainJob
from senone.pipeline.systems.system import PHONES, WORDS

logger = logging.getLogger(__name__)

MAX_NETWORK_WORDS = 3000
"""The search of words is not pruned, so more would keep a run that is after phones waiting for hours."""


def decoders_for(
    job: ScoredJob,
    units: Units | None,
    sentences: Sequence[Sequence[str]],
    corpus: Corpus | None,
    folder: Path,
) -> dict[str, Decoder]:
    """Build one for phones and, with a dictionary, one for words, whose files for HVite go into `folder`."""
    if units is None:
        return {}
    decoders = {PHONES: Decoder.for_units(units, sentences, job.decoding)}
    if isinstance(job, Experiment) and corpus:
        decoders |= word_decoder(job, units, corpus, folder)
    return decoders


def word_decoder(job: Experiment, units: Units | None, corpus: Corpus, folder: Path) -> dict[str, Decoder]:
    """Give the decoder of words under its name, or nothing for a corpus without a dictionary."""
    if not (units and corpus.dictionary):
        return {}
    vocabulary = len({word for utterance in corpus.train for word in utterance.words})
    if isinstance(job, TrainJob) and vocabulary > MAX_NETWORK_WORDS:
        logger.info(
            "Words are not recognised: the training set has %d, and a network's run searches at most %d.",
            vocabulary,
            MAX_NETWORK_WORDS,
        )
        return {}
    network = WordNetwork.of(corpus)
    write_lattice(folder / WORD_LATTICE_FILE, network.lattice)
    write_dictionary(folder / DICTIONARY_FILE, network.dictionary)
    return {WORDS: network.decoder(units, job.word_decoding)}
