"""Cut out the frames that carry one label, as the flag -l of HQuant, HInit and HRest does."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from senone.core.segment import Transcription
from senone.formats.label_file import Labels


def label_spans(labels: Labels, name: str, period_100ns: float, num_frames: int) -> list[slice]:
    """Give the frames of each segment called `name`.

    Both ends count, so neighbours share a frame, as in HTK.
    """
    spans = []
    for index, segment in enumerate(labels.segments):
        if segment.name != name:
            continue
        if segment.start_100ns is None or segment.end_100ns is None:
            raise labels.fault(index, f"the label {name} needs a start and an end to select frames")
        if period_100ns <= 0:
            raise labels.fault(index, "times cannot select frames, as the data file's header has no period")
        first, last = int(segment.start_100ns / period_100ns), int(segment.end_100ns / period_100ns)
        spans.append(slice(min(first, num_frames), min(last + 1, num_frames)))
    return spans


def frames_by_label(
    utterances: Iterable[np.ndarray], transcripts: Iterable[Transcription], period_100ns: int, min_frames: int
) -> defaultdict[str, list[np.ndarray]]:
    """Give each label's stretches of frames that are long enough."""
    stretches = defaultdict[str, list[np.ndarray]](list)
    for frames, transcript in zip(utterances, transcripts, strict=True):
        labels = Labels("", transcript, ())
        for name in set(labels.names):
            cut = (frames[span] for span in label_spans(labels, name, period_100ns, len(frames)))
            stretches[name] += [piece for piece in cut if len(piece) >= min_frames]
    return stretches
