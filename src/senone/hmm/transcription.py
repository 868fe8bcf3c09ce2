"""Hypotheses as labels, in HVite's forms and as the state labels that hybrid networks train on."""

from dataclasses import dataclass

from senone.core.errors import SenoneError
from senone.core.segment import FRAME_100NS, Segment, Transcription
from senone.hmm.recognition import Hypothesis, ModelSpan, StateSpan, WordSpan

_Level = tuple[str, float]


@dataclass(frozen=True)
class LabelForm:
    models: bool = False
    """HVite's -m."""
    states: bool = False
    """HVite's -f."""
    options: str = ""
    """HVite's -o: no Scores, no Times, no Words, no Models; Normalise scores by the number of frames."""

    def __post_init__(self) -> None:
        if unknown := set(self.options) - set("STWMN"):
            raise SenoneError(f"-o {min(unknown)} is not supported; choose among the letters S T W M N")


def hvite_labels(hypothesis: Hypothesis, form: LabelForm, period_100ns: float = FRAME_100NS) -> Transcription:
    def level(name: str, score: float, start: int, stop: int) -> _Level:
        return name, 0.0 if "S" in form.options else score / (
            max(stop - start, 1) if "N" in form.options else 1
        )

    def segment(name: str, score: float, start: int, stop: int, above: list[_Level]) -> Segment:
        times = (
            (None, None) if "T" in form.options else (round(start * period_100ns), round(stop * period_100ns))
        )
        return Segment(name, times[0], times[1], level(name, score, start, stop)[1], tuple(above))

    def lines_of(word: WordSpan) -> list[Segment]:
        if not form.models and not form.states:
            output, score = word.pronunciation.output, word.acoustic_score + word.language_score
            return [segment(output, score, word.start, word.stop, [])] if output else []
        lines: list[Segment] = []
        opening = level(word.pronunciation.word, word.language_score, word.start, word.stop)
        for name, start, stop, score, states in word.models if form.models else _without_models(word):
            above = [] if lines or "W" in form.options else [opening]
            if not form.states:
                lines.append(segment(name, score, start, stop, above))
                continue
            if form.models and "M" not in form.options:
                above.insert(0, level(name, score, start, stop))
            for state in states:
                label = f"s{state.number}" if form.models else f"{name}[{state.number}]"
                lines.append(segment(label, state.score, state.start, state.stop, above))
                above = []
        return lines

    return tuple(line for word in hypothesis.words for line in lines_of(word))


def _without_models(word: WordSpan) -> list[ModelSpan]:
    """Where models get no score, HTK adds each one's entry, or its skip, to the word's state before it."""
    models = [model._replace(states=list(model.states)) for model in word.models]
    before: list[StateSpan] = []
    for model in models:
        if before:
            entry = model.score - sum(state.score for state in model.states)
            before[-1] = before[-1]._replace(score=before[-1].score + entry)
        before = model.states or before
    return models


def state_segments(hypothesis: Hypothesis, period_100ns: int = FRAME_100NS) -> Transcription:
    """A segment named like `aa_s2` for each state, with the phone above the first, as CNTK's MLFs have."""
    return tuple(
        Segment(
            f"{model.name}_s{state.number}",
            state.start * period_100ns,
            state.stop * period_100ns,
            state.score,
            () if index else ((model.name, model.score),),
        )
        for word in hypothesis.words
        for model in word.models
        for index, state in enumerate(model.states)
    )
