"""Runs and the recogniser take their features from here, so that no pause spoils the speech around it.

A front end normalises all that it is given by one mean, so it gets one passage at a time, less its pauses.
"""

from bisect import bisect_left
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from senone.features.front_end import FrontEnd
from senone.features.pauses import Layout, find_layout
from senone.formats.audio import Audio

_TONE_BLOCKS, _FEWEST_FRAMES = 10, 10
_SILENCE_DEPTH_DB, _USUAL_PEAK_DB = 55, 70
"""These stand in where a passage has no background of its own, or no speech."""


def speech_features(front_end: FrontEnd, audio: Audio) -> NDArray[np.float32]:
    """Give each of the front end's frames, and for an ordinary utterance its very values."""
    count = front_end.num_frames(len(audio.samples), audio.rate)
    layout = find_layout(audio) if count else None
    if layout is None:
        return front_end(audio)

    fewest_samples, one_frame_more = (
        bisect_left(range(1 << 40), frames, key=lambda size: front_end.num_frames(size, audio.rate))
        for frames in (_FEWEST_FRAMES, _FEWEST_FRAMES + 1)
    )
    shift = one_frame_more - fewest_samples
    blocks = np.minimum(np.arange(count) * shift // layout.block_samples, len(layout.levels) - 1)
    features = np.empty((count, front_end.dim), np.float32)
    for start, end in pairwise([0, *layout.cuts, len(layout.levels)]):
        first, last = blocks.searchsorted([start, end])
        kept = first + np.flatnonzero(~layout.paused[blocks[first:last]])
        tone = _room_tone(audio, layout, start, end)
        if len(kept):
            places = (kept[:, None] * shift + np.arange(shift)).ravel()
            is_dead = layout.dead.take(places // layout.block_samples, mode="clip")
            speech = np.where(is_dead, np.resize(tone, len(places)), audio.samples.take(places, mode="clip"))
        else:  # silence is quiet only beside something louder
            speech = np.resize(tone, 3 * fewest_samples) * 10 ** (_SILENCE_DEPTH_DB / 20)
        samples = np.concatenate([speech, np.resize(tone, fewest_samples)], dtype=np.float32)
        found = front_end(Audio(samples, audio.rate))
        features[first:last] = found[-_FEWEST_FRAMES // 2 :].mean(axis=0)
        features[kept] = found[: len(kept)]
    return features


def _room_tone(audio: Audio, layout: Layout, start: int, end: int) -> NDArray:
    """These are samples of a passage's background, from its fainter blocks beside the speech."""
    size, levels, quiet = layout.block_samples, layout.levels[start:end], layout.quiet[start:end]
    usable = np.flatnonzero(quiet & ~layout.dead[start:end] & ~layout.paused[start:end])
    if len(usable) < _TONE_BLOCKS:
        peak = _USUAL_PEAK_DB if quiet.all() else levels[~quiet].max()
        return np.random.default_rng(0).normal(
            0, 10 ** ((peak - _SILENCE_DEPTH_DB) / 20), _TONE_BLOCKS * size
        )
    ranked = usable[levels[usable].argsort(kind="stable")]
    chosen = np.sort(ranked[(len(ranked) - _TONE_BLOCKS) // 4 :][:_TONE_BLOCKS])
    return audio.samples[((start + chosen)[:, None] * size + np.arange(size)).ravel()]
