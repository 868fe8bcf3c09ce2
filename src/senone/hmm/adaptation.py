"""Adapting the features of new speakers to speaker-adaptive models, with no transcript."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from senone.graphs.graph import NULL, Graph, Ints
from senone.hmm.mixtures import Mixtures, StateFrames
from senone.hmm.settings import FmllrSettings
from senone.hmm.viterbi_training import FmllrFeatures
from senone.search.viterbi import best_paths

_LANGUAGE_WEIGHT = 4.0


@dataclass(frozen=True, eq=False)
class Adapter:
    """A first pass guesses each frame's senone, and fMLLR moves each speaker's frames towards those."""

    independent: Mixtures
    """These describe the senones before adaptation."""
    adapted: Mixtures
    graph: Graph
    """This is the `senone_loop` that is searched."""
    is_speech: np.ndarray
    """[senones] Frames of silence are given no weight."""
    settings: FmllrSettings

    def __call__(self, utterances: Sequence[np.ndarray], speakers: Sequence[str]) -> list[np.ndarray]:
        """Give the adapted frames. A second pass, over the frames as the first adapted them, refines them."""
        features = FmllrFeatures(utterances, speakers, self.settings)
        for guide in (self.independent, self.adapted):
            paths = best_paths(self.graph, features.utterances, guide.emissions.scores)
            senones = np.concatenate([path.classes for path in paths if path])
            data = StateFrames(features.frames, senones, len(self.is_speech))
            features.improve(self.adapted, data, self.is_speech[senones])
        return features.utterances


def senone_loop(senones: Ints, num_senones: int) -> Graph:
    """Give a bigram of the senones in an alignment. It has a path for any number of frames.

    It knows the phones' bigram and their contexts, with one node for each senone.
    """
    every = np.arange(num_senones)
    pairs = np.append(senones[:-1] * num_senones + senones[1:], every * num_senones + every)
    pairs, counts = np.unique(pairs, return_counts=True)
    sources, targets = np.divmod(pairs, num_senones)
    leaving = counts * (sources != targets)
    totals, exits = (np.bincount(sources, each)[sources] for each in (counts, leaving))
    choices = np.log(np.where(leaving, counts / np.maximum(exits, 1), 1))
    weights = np.log(counts / totals) + (_LANGUAGE_WEIGHT - 1) * choices
    return Graph(
        np.concatenate([[NULL], every, [NULL]]),
        np.concatenate([sources, np.full(num_senones, -1), every]) + 1,
        np.concatenate([targets, every, np.full(num_senones, num_senones)]) + 1,
        np.pad(weights, (0, 2 * num_senones)),
    )
