"""Gaussian monophones of a corpus. They are cached, so that `timit/gmm` and the aligner train them once."""

from functools import partial
from pathlib import Path

from senone.core.progress import Progress
from senone.core.segment import Segment
from senone.corpora.corpus import Corpus
from senone.features.front_end import FrontEnd
from senone.formats.hmm_set import HmmSet
from senone.hmm.monophones import train_monophones
from senone.hmm.settings import MonophoneSettings
from senone.pipeline.decoding.words import forced_words, forcing_dictionary
from senone.pipeline.stages.features import FeatureArchive
from senone.pipeline.stages.passes import PassLog
from senone.pipeline.systems.hmms import TrainedHmms, cached_hmms

_REVISION = 3
"""Raise this when the schedule changes, so that cached models are trained again."""


def trained_monophones(
    corpus: Corpus, front_end: FrontEnd, settings: MonophoneSettings, progress: Progress
) -> TrainedHmms:
    """Only the training set is used, but every phone of the corpus gets a model."""
    archive = FeatureArchive(corpus, "train", front_end, progress)
    dictionary = forcing_dictionary(corpus) if corpus.dictionary else None
    transcripts = [tuple(map(Segment, forced_words(u))) if dictionary else u.segments for u in corpus.train]

    def train(folder: Path) -> HmmSet:
        return train_monophones(
            archive.all_frames(),
            transcripts,
            [utterance.key for utterance in corpus.train],
            settings,
            phones=corpus.phones,
            dictionary=dictionary,
            kind=front_end.kind,
            period_100ns=front_end.period_100ns,
            progress=progress,
            on_pass=partial(PassLog(folder), "monophones"),
        )

    data = [archive.identity, repr(transcripts), corpus.phones, dictionary]
    return cached_hmms([_REVISION, settings, data], train)
