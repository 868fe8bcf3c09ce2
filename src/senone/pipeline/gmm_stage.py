"""From a corpus to Gaussian monophones, cached, so that `timit/gmm` and the aligner train them once."""

from pathlib import Path

from senone.core.progress import Progress
from senone.core.segment import Segment
from senone.corpora.corpus import Corpus
from senone.corpora.trainable import check_alignable
from senone.formats.hmm_set import HmmSet
from senone.hmm.monophones import train_monophones
from senone.hmm.settings import MonophoneSettings
from senone.pipeline.feature_stage import feature_frames, features_identity
from senone.pipeline.settings import FrontEndSettings
from senone.pipeline.trained_hmms import TrainedHmms, cached_hmms
from senone.pipeline.words import forced_words, forcing_dictionary

_REVISION = 1
"""Raise this when the schedule changes, so that cached models are trained again."""


def trained_monophones(
    corpus: Corpus, front_end: FrontEndSettings, settings: MonophoneSettings, progress: Progress
) -> TrainedHmms:
    """Only the training set is used, but every phone of the corpus gets a model."""
    check_alignable(corpus, front_end.num_frames, settings.num_states)
    dictionary = forcing_dictionary(corpus) if corpus.dictionary else None
    transcripts = [tuple(map(Segment, forced_words(u))) if dictionary else u.segments for u in corpus.train]

    def train(folder: Path) -> HmmSet:
        return train_monophones(
            feature_frames(corpus.train, front_end, "train", progress),
            transcripts,
            [utterance.key for utterance in corpus.train],
            settings,
            phones=corpus.phones,
            dictionary=dictionary,
            kind=front_end.kind,
            period_100ns=front_end.period_100ns,
            progress=progress,
        )

    data = [features_identity(corpus.train, [front_end]), repr(transcripts), corpus.phones, dictionary]
    return cached_hmms([_REVISION, settings, data], train, front_end)
