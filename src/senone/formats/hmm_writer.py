"""Writing HMM definitions as HTK does."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from senone.core.files import StrPath, write_text
from senone.core.inputs import FileKind, plan_output
from senone.formats.hmm_set import Discrete, Gaussian, HmmSet, MacroName, Mixture, Model, Shared, State
from senone.formats.htk_strings import quote_string

_KEYWORDS = {"u": "<MEAN>", "v": "<VARIANCE>", "w": "<SWEIGHTS>", "t": "<TRANSP>"}
_DPROBS_PER_LINE = 10


def write_hmm_set(
    path: StrPath, hmms: HmmSet, macros: Iterable[MacroName] | None = None, *, options: bool = True
) -> None:
    """Write these macros, or all, after the global options."""
    plan_output(path, FileKind.MODELS)
    write_text(path, HmmWriter(hmms).text(hmms.macros if macros is None else macros, options=options))


class HmmWriter:
    def __init__(self, hmms: HmmSet) -> None:
        self._hmms = hmms
        self._names = {part: name for name, part in hmms.macros.items()}

    def text(self, macros: Iterable[MacroName], *, options: bool = True) -> str:
        hmms, lines = self._hmms, []
        if options:
            lines += ["~o", f"<STREAMINFO> {len(hmms.widths)} {' '.join(map(str, hmms.widths))}"]
            lines += [
                f"<VECSIZE> {sum(hmms.widths)}<NULLD><{hmms.kind}>{'' if hmms.is_discrete else '<DIAGC>'}"
            ]
        for name in macros:
            lines += [_reference(name), *self._body(hmms.macros[name], name[0])]
        return "\n".join([*lines, ""])

    def _part(self, part: Shared, letter: str) -> Iterable[str]:
        return [_reference(self._names[part])] if part in self._names else self._body(part, letter)

    def _body(self, part: Shared, letter: str) -> Iterator[str]:
        if isinstance(part, Model):
            yield from ("<BEGINHMM>", f"<NUMSTATES> {len(part.states) + 2}")
            for number, state in enumerate(part.states, 2):
                yield from (f"<STATE> {number}", *self._part(state, "s"))
            yield from (*self._part(part.transitions, "t"), "<ENDHMM>")
        elif isinstance(part, State):
            yield from self._state(part)
        elif isinstance(part, Gaussian):
            yield from (*self._part(part.mean, "u"), *self._part(part.variance, "v"))
            yield f"<GCONST> {part.gconst:e}"
        else:
            yield f"{_KEYWORDS[letter]} {len(part.array)}"
            yield from (" %e" * len(row) % tuple(row) for row in np.atleast_2d(part.array).tolist())

    def _state(self, state: State) -> Iterator[str]:
        sizes = [len(pdf.weights if isinstance(pdf, Mixture) else pdf.dprobs) for pdf in state.streams]
        if max(sizes) > 1:
            yield f"<NUMMIXES> {' '.join(map(str, sizes))}"
        if state.stream_weights:
            yield from self._part(state.stream_weights, "w")
        elif len(sizes) > 1:
            yield from (f"<SWEIGHTS> {len(sizes)}", f" {1:e}" * len(sizes))
        for number, pdf in enumerate(state.streams, 1):
            if len(sizes) > 1:
                yield f"<STREAM> {number}"
            if isinstance(pdf, Discrete):
                yield from _dprob_lines(pdf)
                continue
            for index, gaussian in pdf.live():
                if len(pdf.weights) > 1:
                    yield f"<MIXTURE> {index + 1} {pdf.weights[index]:e}"
                yield from self._part(gaussian, "m")


def _reference(name: MacroName) -> str:
    return f"~{name[0]} {quote_string(name[1], always=True)}"


def _dprob_lines(pdf: Discrete) -> Iterator[str]:
    runs = [(value, len(list(run))) for value, run in groupby(pdf.dprobs.tolist())]
    words = [f" {value}*{count}" if count > 1 else f" {value}" for value, count in runs]
    yield "<DPROB>"
    for first in range(0, len(words), _DPROBS_PER_LINE):
        yield "".join(words[first : first + _DPROBS_PER_LINE])
