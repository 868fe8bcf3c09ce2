"""From frame scores to phones or words, for hybrid, Gaussian and CTC models."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from senone.core.errors import SenoneError, first_few
from senone.core.plain import from_plain, to_plain
from senone.core.progress import Advance, ignore_advance
from senone.core.segment import FRAME_100NS, Segment, Transcription
from senone.graphs.expansion import Parts
from senone.graphs.graph import Graph, Ints
from senone.graphs.ngram import estimate_ngram
from senone.graphs.phone_loop import NO_PHONE, PhoneLoop, ctc_loop, hmm_loop
from senone.graphs.units import Units
from senone.pipeline.decoding_settings import DecodingMethod, DecodingSettings, DecodingWeights
from senone.search.viterbi import best_paths

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Decoder:
    phones: tuple[str, ...]
    class_phones: Ints
    """[classes] The phone of each column of the scores; NO_PHONE for the blank and for unseen states."""
    blank: int | None
    loop: PhoneLoop | None
    """None decodes greedily."""
    settings: DecodingSettings

    @classmethod
    def for_units(
        cls, units: Units, sentences: Iterable[Sequence[str]], settings: DecodingSettings
    ) -> "Decoder":
        """Build the decoder of a model with these units, with an n-gram of the training set's `sentences`."""
        if not (phones := units.phones):
            raise SenoneError("there are no training labels to build a decoder from")
        numbers = {phone: number for number, phone in enumerate(phones)}
        class_phones = np.full(len(units.names), NO_PHONE)
        for column, (phone, _) in units.places.items():
            class_phones[column] = numbers.get(phone, NO_PHONE)
        loop = None
        if settings.method is DecodingMethod.VITERBI:
            text = ([numbers[phone] for phone in sentence] for sentence in sentences)
            ngram = estimate_ngram(text, len(phones), settings.ngram_order)
            if contexts := units.contexts:
                loop = hmm_loop(ngram, list(map(contexts.phones.index, phones)), contexts.expand_compactly)
            elif units.blank is None:
                loop = hmm_loop(ngram, range(len(phones)), Parts([units.models[p] for p in phones]).expand)
            else:
                loop = ctc_loop(ngram, [units.columns(phone)[0] for phone in phones], units.blank)
        return cls(phones, class_phones, units.blank, loop, settings)

    @classmethod
    def for_ctc(
        cls, labels: Sequence[str], blank: int, sentences: Iterable[Sequence[int]], settings: DecodingSettings
    ) -> "Decoder":
        """Build a decoder of raw logits from the training set's label ids. The blank may follow `labels`."""
        names = ([labels[label] for label in sentence] for sentence in sentences)
        return cls.for_units(Units.of_ctc(labels, blank), names, settings)

    def decode(
        self,
        scores: Sequence[np.ndarray],
        weights: DecodingWeights,
        period_100ns: int = FRAME_100NS,
        keys: Sequence[str] | None = None,
        advance: Advance = ignore_advance,
    ) -> list[Transcription]:
        """`scores` are float32 [frames, classes]. Each phone lasts until the next begins.

        An utterance with no path gets an empty hypothesis, and a warning that names it by its key.
        """
        found = self.transcribe(scores, weights, period_100ns, advance)
        lost = [
            keys[index] if keys else f"number {index + 1}" for index, each in enumerate(found) if each is None
        ]
        if lost:
            log.warning("%d utterances have no path, and so no phones: %s", len(lost), first_few(lost))
        return [each or () for each in found]

    def transcribe(
        self,
        scores: Sequence[np.ndarray],
        weights: DecodingWeights,
        period_100ns: int = FRAME_100NS,
        advance: Advance = ignore_advance,
    ) -> list[Transcription | None]:
        """Decode without a warning, and give None for an utterance with no path."""
        if widths := {each.shape[1] for each in scores} - {len(self.class_phones)}:
            raise SenoneError(
                f"the decoder has {len(self.class_phones)} labels, but the scores {min(widths)}"
            )

        def timed(phones: Ints, starts: Ints, num_frames: int) -> Transcription:
            real = phones != NO_PHONE
            times = (np.append(starts[real], num_frames) * period_100ns).tolist()
            return tuple(map(Segment, map(self.phones.__getitem__, phones[real].tolist()), times, times[1:]))

        if self.loop is None:
            advance(len(scores))
            return [timed(*self._greedy(each), len(each)) for each in scores]
        graph = self.loop.weighted(weights.lm_weight, weights.insertion_penalty)
        return [
            path and timed(self.loop.phones[path.arcs], path.frames_before(graph), len(path.classes))
            for path in best_paths(graph, scores, advance=advance)
        ]

    def _greedy(self, scores: np.ndarray) -> tuple[Ints, Ints]:
        """Give the runs of each frame's best phone, and their first frames."""
        usable = (self.class_phones != NO_PHONE) | (np.arange(len(self.class_phones)) == self.blank)
        phones = self.class_phones[np.where(usable, scores, -np.inf).argmax(axis=1)]
        starts = np.flatnonzero(np.diff(phones, prepend=NO_PHONE))
        return phones[starts], starts

    def stored(self, weights: DecodingWeights) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Give a JSON object and named arrays, from which `restore` makes this decoder and these weights."""
        arrays: dict[str, np.ndarray] = {"class_phones": self.class_phones}
        if self.loop:
            arrays |= vars(self.loop.graph)
            arrays |= {"language_scores": self.loop.language_scores, "arc_phones": self.loop.phones}
        description = {
            "phones": list(self.phones),
            "blank": self.blank,
            "settings": to_plain(self.settings),
            "weights": to_plain(weights),
        }
        return description, {name: np.ascontiguousarray(array) for name, array in arrays.items()}

    @classmethod
    def restore(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Tuned":
        settings = from_plain(DecodingSettings, description["settings"])
        loop = None
        if settings.method is DecodingMethod.VITERBI:
            graph = Graph(arrays["classes"], arrays["sources"], arrays["targets"], arrays["weights"])
            loop = PhoneLoop(graph, arrays["language_scores"], arrays["arc_phones"])
        decoder = cls(
            tuple(description["phones"]), arrays["class_phones"], description["blank"], loop, settings
        )
        return Tuned(decoder, from_plain(DecodingWeights, description["weights"]))


class Tuned(NamedTuple):
    decoder: Decoder
    weights: DecodingWeights
