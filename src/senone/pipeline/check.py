"""Every fault in the data of a job, found in one pass and without training.

A faulty utterance is noted and set aside, and the later checks go on with the sound ones.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from senone.core.errors import Faults, SenoneError, first_few
from senone.core.progress import SILENT, Progress
from senone.corpora.corpus import Corpus, Utterance
from senone.corpora.trainable import check_dead_audio
from senone.features.front_end import extract_features
from senone.pipeline.runs.published import published_curve
from senone.pipeline.settings import AnyExperiment, NetworkExperiment, TrainJob
from senone.pipeline.stages.corpus import announce, corpus_of
from senone.pipeline.stages.data import Data, prepare
from senone.pipeline.stages.references import References
from senone.pipeline.systems.kinds import fitter_for
from senone.reader.dataset import Dataset
from senone.runtime import devices
from senone.training.checks import index_sets

logger = logging.getLogger(__name__)

_LABELS_SHOWN = 200


def check_training(job: TrainJob, progress: Progress = SILENT) -> Mapping[str, Dataset]:
    """Read every list, label and frame that `senone train` would, and raise all their faults together."""
    devices.start()  # on any device: a job for a GPU is often checked on a machine without one
    with Faults() as faults:
        data = Data.of(*index_sets(job, faults, progress))
        for name, labels in data.sets["train"].labels.items():
            logger.info("%d %s: %s", labels.dim, name, first_few(list(labels.names), _LABELS_SHOWN))
        fitter_for(job, data, progress).check(faults)
    return data.whole


def check_experiment(recipe: AnyExperiment, progress: Progress = SILENT) -> Mapping[str, Dataset]:
    """Do the same for `senone run`. All audio is decoded and turned into features, which are not kept."""
    devices.start()
    with Faults() as faults:
        corpus = corpus_of(recipe, progress, faults)
        announce(corpus)
        logger.info("%d phones: %s", len(corpus.phones), " ".join(corpus.phones))
        corpus = _sound_corpus(corpus, recipe, faults, progress)
        if not (corpus.train and corpus.dev):
            raise SenoneError("train or dev has no sound utterance, so the recipe itself was not checked")
        with faults.caught():
            check_dead_audio(corpus)
        data = _dry_run(corpus, recipe, faults)
    return data.whole


def check_quietly(corpus: Corpus, recipe: AnyExperiment) -> None:
    """Refuse before any slow stage what a run would refuse later. The run itself makes the remarks."""
    with Faults() as faults:
        with faults.caught():
            check_dead_audio(corpus)
        with no_remarks():
            _dry_run(corpus, recipe, faults)


def _dry_run(corpus: Corpus, recipe: AnyExperiment, faults: Faults) -> Data:
    """Go through a run's own stages, but make no features and train nothing."""
    with faults.caught():
        References.of_corpus(corpus, recipe.scoring)
    if isinstance(recipe, NetworkExperiment) and recipe.published:
        published_curve(recipe.published)
    data = prepare(corpus, recipe, SILENT, dry_run=True, faults=faults)
    fitter_for(recipe, data, SILENT).check(faults)
    return data


@contextmanager
def no_remarks() -> Iterator[None]:
    """Keep a step from saying what another will say, or has said."""
    ours = logging.getLogger("senone")
    level = ours.level
    ours.setLevel(logging.ERROR)
    try:
        yield
    finally:
        ours.setLevel(level)


def _sound_corpus(corpus: Corpus, recipe: AnyExperiment, faults: Faults, progress: Progress) -> Corpus:
    """Keep the utterances that have labels, and that give features."""
    aligners = [recipe.alignment.features] if isinstance(recipe, NetworkExperiment) else []
    front_ends = list(dict.fromkeys(filter(None, [*recipe.front_ends.values(), *aligners])))
    sources = [utterance.audio for utterance in corpus.utterances if utterance.num_samples]
    for front_end in front_ends:
        title = f"Trying {front_end.kind.base} features"
        with faults.caught(), progress.task(title, len(sources)) as advance:
            for _ in extract_features(front_end, sources):
                advance(1)

    def sound(utterances: tuple[Utterance, ...]) -> tuple[Utterance, ...]:
        labelled = (utterance for utterance in utterances if utterance.segments)
        return tuple(
            u for u in labelled if all(each.num_frames(u.num_samples, u.rate) for each in front_ends)
        )

    return replace(corpus, train=sound(corpus.train), dev=sound(corpus.dev), test=sound(corpus.test))
