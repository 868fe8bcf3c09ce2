"""From a corpus's labels to the MLF and label list that a network learns."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from senone.core.cache import cached_stage
from senone.core.errors import SenoneError
from senone.core.segment import FRAME_100NS
from senone.corpora.corpus import Utterance
from senone.corpora.frame_targets import FrameSegment, phone_targets, state_names, state_targets
from senone.features.htk_front_end import HtkFrontEnd
from senone.formats.label_list import write_label_list
from senone.formats.mlf import write_mlf
from senone.pipeline.settings import FrontEndSettings

logger = logging.getLogger(__name__)

BLANK = "_"
REGIONS = tuple(f"dr{number}" for number in range(1, 9))


class TargetFiles(NamedTuple):
    folder: Path
    unaligned: tuple[str, ...] = ()
    """The utterances that forced alignment found no path for."""

    @property
    def mlf(self) -> Path:
        return self.folder / "labels.mlf"

    @property
    def label_list(self) -> Path:
        return self.folder / "labels.list"


class Targets(NamedTuple):
    names: Sequence[str]
    lines: Mapping[str, Sequence[str]]
    """Each utterance's lines in the MLF."""

    def write(self, folder: Path) -> None:
        files = TargetFiles(folder)
        write_mlf(files.mlf, ((f"{key}.lab", lines) for key, lines in self.lines.items()))
        write_label_list(files.label_list, self.names)

    def files(self) -> TargetFiles:
        """In the cache."""
        contents = [list(self.names), {key: "\n".join(lines) for key, lines in self.lines.items()}]
        return TargetFiles(cached_stage("targets", contents, self.write))


def timed_lines(segments: Iterable[FrameSegment]) -> list[str]:
    """CNTK takes a frame for 10 ms, whatever the real shift is."""
    return [f"{start * FRAME_100NS} {end * FRAME_100NS} {name}" for name, start, end in segments]


def framing(utterance: Utterance, front_end: FrontEndSettings) -> tuple[int, int, int]:
    """The frames, their period, and the window that starts at a frame's time."""
    window = int(front_end.window_size) if isinstance(front_end, HtkFrontEnd) else 0
    return front_end.num_frames(utterance.num_samples, utterance.rate), front_end.period_100ns, window


def split_states(
    utterances: Sequence[Utterance], phones: Sequence[str], front_end: FrontEndSettings
) -> Targets:
    """Three states a phone, of equal lengths."""
    found = {u.key: state_targets(u.segments, *framing(u, front_end)) for u in utterances}
    frameless = sum(targets.phones_without_a_frame for targets in found.values())
    short = sum(targets.phones_missing_states for targets in found.values())
    if frameless or short:
        logger.info(
            "%d phones are too short for all three states, and %d more for any frame", short, frameless
        )
    return Targets(
        state_names(phones), {key: timed_lines(targets.segments) for key, targets in found.items()}
    )


def ctc_labels(phones: Sequence[str]) -> list[str]:
    """The phones, and then the blank, under a name that none of them has."""
    blank = BLANK
    while blank in phones:
        blank += BLANK
    return [*phones, blank]


def transcript_lines(utterance: Utterance, front_end: FrontEndSettings) -> list[str]:
    """Every phone, with its times where the corpus has them."""
    if not utterance.is_timed:
        return list(utterance.phones)
    return timed_lines(phone_targets(utterance.segments, *framing(utterance, front_end)))


def dialect_regions(utterances: Sequence[Utterance], front_end: FrontEndSettings) -> Targets:
    lines = {}
    for utterance in utterances:
        if utterance.region is None:
            raise SenoneError("the stream `regions` is TIMIT's dialect regions, so it needs corpus=timit")
        lines[utterance.key] = timed_lines(
            [FrameSegment(utterance.region, 0, framing(utterance, front_end)[0])]
        )
    return Targets(REGIONS, lines)
