"""From a corpus to an error rate with HMMs alone: Gaussian monophones, or discrete models."""

from functools import cache, partial
from pathlib import Path

import numpy as np

from senone.core.files import read_text, write_text
from senone.core.progress import SILENT, Progress
from senone.corpora.corpus import Corpus
from senone.corpora.load import load_corpus
from senone.formats.dictionary import write_dictionary
from senone.formats.hmm_set import HmmSet
from senone.formats.slf import write_lattice
from senone.hmm.topology import model_graphs, state_labels
from senone.pipeline.alignment_stage import aligned_states, hmm_aligner
from senone.pipeline.decoding import Decoder
from senone.pipeline.discrete_stage import relabelled, trained_discrete_hmms
from senone.pipeline.feature_stage import feature_frames
from senone.pipeline.gmm_stage import trained_monophones
from senone.pipeline.hmm_model import save_hmm_model
from senone.pipeline.report.runs import read_run
from senone.pipeline.runs import folder as run_folder
from senone.pipeline.runs.format_1 import check_held_out_sets
from senone.pipeline.runs.identity import Identity, corpus_digests
from senone.pipeline.runs.results import Finished, announce_corpus, write_results
from senone.pipeline.scoring_stage import Unit, decode_and_score
from senone.pipeline.settings import DiscreteExperiment, GmmExperiment
from senone.pipeline.words import WordNetwork
from senone.runtime import devices
from senone.training.file_names import MODEL_FILE


def run_hmm_experiment(settings: GmmExperiment | DiscreteExperiment, progress: Progress = SILENT) -> Finished:
    devices.start(settings.device)
    corpus = load_corpus(settings.corpus, progress)
    identity = Identity.of(settings, corpus_digests(corpus))
    if isinstance(settings, DiscreteExperiment) and settings.label_script:
        corpus = relabelled(corpus, settings.label_script)
    phones = Unit.phones(corpus, settings.scoring)
    announce_corpus(corpus)

    check_traces = partial(check_held_out_sets, corpus=corpus)
    with run_folder.claimed(settings, identity, check_traces) as (folder, is_finished):
        if is_finished:
            return Finished(folder, read_run(folder).results, [])
        if isinstance(settings, GmmExperiment):
            trained = trained_monophones(corpus, settings.features, settings.gmm, progress)
        else:
            trained = trained_discrete_hmms(corpus, settings.features, settings.discrete, progress)
        model, period = trained.model, settings.features.period_100ns
        for name, text in trained.files.items():
            write_text(folder / name, text)

        aligned = aligned_states(hmm_aligner(trained, corpus, progress), corpus, settings.features, progress)
        write_text(folder / run_folder.ALIGNMENTS_FILE, read_text(aligned.mlf))
        write_text(folder / run_folder.STATE_LIST_FILE, read_text(aligned.label_list))

        @cache
        def scores_of(split: str) -> list[np.ndarray]:
            return model.scores(feature_frames(corpus.splits[split], settings.features, split, progress))

        sentences = (utterance.phones for utterance in corpus.train)
        decoder = Decoder.for_hmms(
            state_labels(model.hmms), model_graphs(model.hmms), sentences, settings.decoding
        )
        scored = {"phones": decode_and_score(decoder, scores_of, period, phones, folder, progress)}
        if isinstance(settings, GmmExperiment) and corpus.dictionary:
            decoder, words = (
                _word_decoder(settings, corpus, model.hmms, folder),
                Unit.words(corpus, settings.scoring),
            )
            scored["words"] = decode_and_score(decoder, scores_of, period, words, folder, progress)

        decoders = {unit: (each.decoder, each.weights) for unit, each in scored.items()}
        save_hmm_model(folder / MODEL_FILE, trained, decoders, corpus.train[0].rate)
        results = write_results(
            folder,
            settings,
            corpus,
            **scored,
            train_seconds=trained.seconds,
            unaligned=list(aligned.unaligned),
            seed=settings.seed,
        )
    return Finished(folder, results, [])


def _word_decoder(settings: GmmExperiment, corpus: Corpus, hmms: HmmSet, folder: Path) -> Decoder:
    network = WordNetwork.of(corpus)
    write_lattice(folder / run_folder.WORD_LATTICE_FILE, network.lattice)
    write_dictionary(folder / run_folder.DICTIONARY_FILE, network.dictionary)
    return network.decoder(hmms, settings.word_decoding)
