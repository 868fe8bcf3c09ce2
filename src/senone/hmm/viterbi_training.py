"""Viterbi training of tied-state triphones, with a transform of the features that is learnt along the way."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from senone.graphs.graph import Floats, Ints
from senone.hmm.mixtures import Mixtures, StateFrames, mixed_up, reestimated
from senone.hmm.settings import FmllrSettings, TriphoneSettings
from senone.hmm.transforms import fmllr, mllt, transformed
from senone.hmm.triphones import PhoneAlignment, Triphones

_GROWING_SHARE = 0.75
"""Gaussians are added in this share of the passes."""
_TRANSFORM_SHARES = (0.06, 0.12, 0.18, 0.35)
"""The transform is estimated again after these shares of the passes."""


class Features:
    """These are the `[frames, dim]` values of some utterances, which a subclass learns to transform."""

    def __init__(self, utterances: Sequence[np.ndarray]) -> None:
        self.frames = np.concatenate(utterances)
        self.lengths = np.array(list(map(len, utterances)))
        self.utterances = np.split(self.frames, np.cumsum(self.lengths)[:-1])
        """These are views of `frames`."""
        self.log_jacobian = 0.0
        """Adding this to the log likelihood of the frames gives that of the frames as they first were."""

    def improve(self, mixtures: Mixtures, data: StateFrames, is_speech: np.ndarray) -> Mixtures | None:
        """Transform the frames in place, and give the mixtures for them, or None if nothing changes."""
        return None


class MlltFeatures(Features):
    """All utterances share one transform, which starts as the `matrix` that made them."""

    def __init__(self, utterances: Sequence[np.ndarray], matrix: Floats) -> None:
        super().__init__(utterances)
        self.matrix = matrix

    def improve(self, mixtures: Mixtures, data: StateFrames, is_speech: np.ndarray) -> Mixtures:
        step = mllt(mixtures, data)
        self.matrix = step @ self.matrix
        self.frames[:] = self.frames @ step.T.astype(np.float32)
        self.log_jacobian += len(self.frames) * np.linalg.slogdet(step)[1]
        return replace(mixtures, means=mixtures.means @ step.T)


class FmllrFeatures(Features):
    """Each speaker has a transform. `speakers` names the speaker of each utterance."""

    def __init__(
        self, utterances: Sequence[np.ndarray], speakers: Sequence[str], settings: FmllrSettings
    ) -> None:
        super().__init__(utterances)
        self._speakers: Ints = np.unique(speakers, return_inverse=True)[1]
        self._least_frames = settings.diagonal_frames, settings.full_frames

    def improve(self, mixtures: Mixtures, data: StateFrames, is_speech: np.ndarray) -> Mixtures:
        speakers = np.where(is_speech, np.repeat(self._speakers, self.lengths), -1)
        steps = fmllr(mixtures, data, speakers, self._speakers.max() + 1, self._least_frames)
        for frames, speaker in zip(self.utterances, self._speakers, strict=True):
            frames[:] = transformed(frames, steps[speaker])
        self.log_jacobian += self.lengths @ np.linalg.slogdet(steps[:, :, :-1])[1][self._speakers]
        return mixtures


def train_triphones(
    hmms: Triphones,
    features: Features,
    alignment: PhoneAlignment,
    realign: Callable[[Triphones], PhoneAlignment],
    settings: TriphoneSettings,
    variance_floor: Floats,
    is_speech: np.ndarray,
    on_pass: Callable[[int, float], None],
) -> tuple[Triphones, PhoneAlignment]:
    """Grow the mixtures of newly tied states, and give them with the last alignment.

    `is_speech` has a value for each senone. `on_pass` is told the number of Gaussians in each pass, and the
    log likelihood of a frame.
    """
    passes, parts = settings.passes, settings.realignments + 1
    realigning = {passes * part // parts for part in range(1, parts)}
    transforming = {round(passes * share) for share in _TRANSFORM_SHARES}
    most_gaussians = settings.sizes(len(features.frames))[1]
    totals = np.linspace(hmms.num_senones, most_gaussians, int(passes * _GROWING_SHARE) + 1).astype(int)

    senones = hmms.senones_of(alignment)
    data = StateFrames(features.frames, senones, hmms.num_senones)
    for number in range(passes):
        if number in realigning:
            del data  # it is as large as the corpus
            alignment = realign(hmms)
            hmms = replace(hmms, stay=alignment.stay(len(hmms.phones)))
            senones = hmms.senones_of(alignment)
            data = StateFrames(features.frames, senones, hmms.num_senones)
        mixtures = hmms.mixtures
        if number in transforming and (moved := features.improve(mixtures, data, is_speech[senones])):
            mixtures = moved
            data.load(features.frames)
        if number < len(totals):
            mixtures = mixed_up(mixtures, data.counts, totals[number])
        mixtures, log_likelihood = reestimated(mixtures, data, variance_floor)
        hmms = replace(hmms, mixtures=mixtures)
        on_pass(len(mixtures.weights), (log_likelihood + features.log_jacobian) / len(features.frames))
    return hmms, alignment
