"""Find utterances that are well formed, but that nothing can be learnt from."""

import logging
from collections.abc import Callable

import numpy as np

from senone.core.errors import InputError, first_few
from senone.core.left_out import refuse_most
from senone.corpora.corpus import Corpus, Utterance
from senone.features.threads import map_in_threads
from senone.formats.audio import first_samples, read_audio

logger = logging.getLogger(__name__)

_OPENING_SAMPLES = 1024


def check_dead_audio(corpus: Corpus) -> None:
    """Name each recording whose samples are all the same, and refuse a training set of mostly such."""
    found = zip(corpus.utterances, map_in_threads(_is_dead, corpus.utterances), strict=True)
    dead = {utterance.key: str(utterance.audio.path) for utterance, is_dead in found if is_dead}
    if dead:
        names = ", ".join(dead.values())
        logger.warning("%d recordings are dead, with all samples zero or constant: %s", len(dead), names)
    _refuse_most(corpus, [each.key for each in corpus.train if each.key in dead], "have dead audio")


def _is_dead(utterance: Utterance) -> bool:
    try:
        opening = first_samples(
            utterance.audio, _OPENING_SAMPLES
        )  # it spares nearly all files their decoding
        return not np.ptp(opening) and not np.ptp(read_audio(utterance.audio).samples)
    except InputError:  # making the features reports it
        return False


def check_alignable(corpus: Corpus, num_frames: Callable[[int, int], int], num_states: int) -> list[str]:
    """Give the keys in train and dev with fewer frames than states, unless they are most of training.

    `num_frames` takes a number of samples and their rate.
    """

    def too_short(utterances: tuple[Utterance, ...]) -> list[str]:
        return [u.key for u in utterances if num_frames(u.num_samples, u.rate) < num_states * len(u.segments)]

    in_training = too_short(corpus.train)
    _refuse_most(corpus, in_training, f"have fewer frames than their phones have states, {num_states} each")
    return in_training + too_short(corpus.dev)


def _refuse_most(corpus: Corpus, keys: list[str], reason: str) -> None:
    refuse_most(len(keys), len(corpus.train), "utterances", f"they {reason} ({first_few(keys)})")
