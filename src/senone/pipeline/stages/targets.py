"""From a corpus's labels to the targets of each frame that a network learns."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from senone.core.errors import SenoneError
from senone.core.plain import from_plain
from senone.core.progress import Progress
from senone.core.resources import CONF
from senone.core.segment import TICKS_PER_SECOND, Segment
from senone.corpora.corpus import Corpus, Utterance
from senone.corpora.frame_targets import FrameSegment, phone_targets, state_targets
from senone.features.front_end import FrontEnd
from senone.formats.yaml_config import read_yaml
from senone.graphs.units import Units
from senone.pipeline.settings import NetworkExperiment
from senone.pipeline.stages.alignments import Aligner, Alignments, even_alignments, forced_alignments
from senone.pipeline.stages.features import frame_centres, framing
from senone.pipeline.stages.hop_search import Hop
from senone.reader.label_index import Runs

logger = logging.getLogger(__name__)


class Targets(NamedTuple):
    """One stream's labels, for train and dev."""

    names: tuple[str, ...]
    runs: dict[str, Runs]
    origin: str
    """This says in words where they come from."""
    units: Units | None = None
    unaligned: tuple[str, ...] = ()


def aligned_targets(corpus: Corpus, aligner: Aligner, alignments: Alignments, front_end: FrontEnd) -> Targets:
    """Give each frame the state at its centre. With longer frames than the aligner's, some get none."""
    runs = {}
    for utterance in corpus.train + corpus.dev:
        states, centres = alignments.states[utterance.key], frame_centres(corpus, utterance, front_end)
        bounds = np.append(np.searchsorted(centres, states.starts_100ns), len(centres)).astype(np.int32)
        kept = np.diff(bounds) > 0
        runs[utterance.key] = Runs(states.columns[kept].astype(np.int32), bounds[1:][kept])
    origin, units = f"forced alignment by {aligner.description}", alignments.tied_units or aligner.units
    return Targets(units.names, runs, origin, units, alignments.unaligned)


@dataclass(frozen=True)
class TargetMaker:
    """Each source of labels makes its targets with one of these methods."""

    recipe: NetworkExperiment
    corpus: Corpus
    hops: Mapping[str, Hop]
    progress: Progress
    is_dry_run: bool
    """A dry run trains no aligner, and spreads the states evenly instead."""

    def aligned_states(self) -> Targets:
        aligner = self.recipe.alignment.aligner(self.corpus, self.recipe.features, self.progress)
        return aligned_targets(self.corpus, aligner, self._align(self.corpus, aligner), self._front_end)

    def split_states(self) -> Targets:
        """Split each phone into three states of equal length."""
        (utterances, origin, unaligned), units = self._timed, Units.of_states(self.corpus.phones)
        found = {u.key: state_targets(u.segments, *self._framing(u)) for u in utterances}
        frameless = sum(targets.phones_without_a_frame for targets in found.values())
        short = sum(targets.phones_missing_states for targets in found.values())
        if frameless or short:
            logger.info(
                "%d phones are too short for all three states, and %d more for any frame", short, frameless
            )
        runs = _runs(units.names, {key: targets.segments for key, targets in found.items()})
        return Targets(units.names, runs, f"each phone split in three{origin}", units, unaligned)

    def phones(self, names: tuple[str, ...], needs_times: bool) -> Targets:
        """Give every phone, for CTC, with its times where the corpus has them or the recipe needs them."""
        utterances = self.corpus.train + self.corpus.dev
        if self.hops:
            stretched = {u.key: self.hops[u.key].segments for u in utterances}
            return Targets(names, _runs(names, stretched), "label times, stretched")
        utterances, origin, unaligned = self._timed if needs_times else (utterances, "", ())
        runs = _runs(names, {u.key: phone_targets(u.segments, *self._framing(u)) for u in utterances})
        runs |= {u.key: runs[u.key]._replace(ends=None) for u in utterances if not u.is_timed}
        return Targets(names, runs, f"transcripts{origin}", unaligned=unaligned)

    def regions(self, names: tuple[str, ...]) -> Targets:
        segments = {}
        for utterance in self.corpus.train + self.corpus.dev:
            if utterance.region is None:
                raise SenoneError(
                    "the labels `regions` are TIMIT's dialect regions, so they need corpus=timit"
                )
            segments[utterance.key] = [FrameSegment(utterance.region, 0, self._framing(utterance)[0])]
        return Targets(names, _runs(names, segments), "dialect regions")

    @property
    def _front_end(self) -> FrontEnd:
        return next(iter(self.recipe.front_ends.values()))

    def _framing(self, utterance: Utterance) -> tuple[int, int, int]:
        return framing(self.corpus, utterance, self._front_end)

    def _align(self, corpus: Corpus, aligner: Aligner) -> Alignments:
        if self.is_dry_run:
            return even_alignments(corpus, aligner.units)
        return forced_alignments(corpus, aligner, self.progress)

    @cached_property
    def _timed(self) -> tuple[tuple[Utterance, ...], str, tuple[str, ...]]:
        """Untimed phones get times. They stay the phones that are scored, so no variant or pause is added."""
        utterances = self.corpus.train + self.corpus.dev
        if all(utterance.is_timed for utterance in utterances):
            return utterances, "", ()
        # Diagonal Gaussians suit cepstra, and not the filter banks that a network takes.
        mfcc = from_plain(FrontEnd, read_yaml(CONF / "features" / "mfcc.yaml"))
        aligner = self.recipe.alignment.aligner(self.corpus, mfcc, self.progress)
        found = self._align(replace(self.corpus, dictionary={}), aligner)

        def timed(utterance: Utterance) -> Utterance:
            states = found.states[utterance.key]
            starts = states.starts_100ns[states.begins_phone].tolist()
            bounds = [*map(round, starts), round(utterance.seconds * TICKS_PER_SECOND)]
            return replace(utterance, segments=tuple(map(Segment, utterance.phones, bounds, bounds[1:])))

        return (
            tuple(u if u.is_timed else timed(u) for u in utterances),
            ", timed by forced alignment",
            found.unaligned,
        )


def _runs(names: Sequence[str], segments: Mapping[str, Sequence[FrameSegment]]) -> dict[str, Runs]:
    ids = {name: index for index, name in enumerate(names)}
    return {
        key: Runs(
            np.array([ids[s.name] for s in each], np.int32), np.array([s.end_frame for s in each], np.int32)
        )
        for key, each in segments.items()
    }
