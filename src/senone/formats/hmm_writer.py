"""Writing HMM definitions as HTK does, as text or in binary."""

import struct
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from senone.core.files import StrPath, replacing
from senone.core.inputs import FileKind, plan_output
from senone.formats.hmm_set import Discrete, Gaussian, HmmSet, MacroName, Mixture, Model, Shared, State
from senone.formats.hmm_tokens import BINARY_FLOAT, BINARY_KEYWORDS, REPEATED
from senone.formats.htk_strings import quote_string

_KEYWORDS = {"u": "<MEAN>", "v": "<VARIANCE>", "w": "<SWEIGHTS>", "t": "<TRANSP>"}
_RANKS = {"m": 1, "s": 2, "h": 3}
"""A macro may use only those of a lower rank."""
_DPROBS_PER_LINE = 10
_LONGEST_BINARY_RUN = 255


def write_hmm_set(
    path: StrPath,
    hmms: HmmSet,
    macros: Iterable[MacroName] | None = None,
    *,
    options: bool = True,
    binary: bool = False,
) -> None:
    """Write these macros, or all, after the global options."""
    plan_output(path, FileKind.MODELS)
    data = HmmWriter(hmms, binary).encode(hmms.macros if macros is None else macros, options=options)
    with replacing(path) as file:
        file.write(data)


class _TextForm:
    @staticmethod
    @cache
    def keyword(head: str, *wholes: int, end: str = "\n") -> bytes:
        return (" ".join([head, *map(str, wholes)]) + end).encode()

    def number(self, value: float) -> bytes:
        return b" %e\n" % value

    def array(self, array: NDArray[np.float64]) -> bytes:
        return (
            (b" %e" * array.shape[-1] + b"\n")
            * (array.size // array.shape[-1])
            % tuple(array.ravel().tolist())
        )

    def runs(self, runs: Sequence[tuple[int, int]]) -> bytes:
        words = [f" {value}*{count}" if count > 1 else f" {value}" for value, count in runs]
        starts = range(0, len(words), _DPROBS_PER_LINE)
        return "".join("".join(words[first : first + _DPROBS_PER_LINE]) + "\n" for first in starts).encode()

    def line_end(self) -> bytes:
        return b"\n"


class _BinaryForm:
    @staticmethod
    @cache
    def keyword(head: str, *wholes: int, end: str = "\n") -> bytes:
        return struct.pack(f">cB{len(wholes)}h", b":", BINARY_KEYWORDS[head], *wholes)

    number = staticmethod(struct.Struct(">f").pack)

    def array(self, array: NDArray[np.float64]) -> bytes:
        return array.astype(BINARY_FLOAT).tobytes()

    def runs(self, runs: Sequence[tuple[int, int]]) -> bytes:
        parts = [
            (value, min(left, _LONGEST_BINARY_RUN))
            for value, count in runs
            for left in range(count, 0, -_LONGEST_BINARY_RUN)
        ]
        return b"".join(
            struct.pack(">HB", value | REPEATED, count) if count > 1 else struct.pack(">H", value)
            for value, count in parts
        )

    def line_end(self) -> bytes:
        return b""


class HmmWriter:
    """A writer spells out a set's macros, and refers by name to every part that is a macro itself."""

    def __init__(self, hmms: HmmSet, binary: bool = False) -> None:
        self._hmms, self._form = hmms, _BinaryForm() if binary else _TextForm()
        self._references = {
            part: self._reference(name) for name, part in hmms.macros.items() if name[0] != "h"
        }
        self._pieces: list[bytes] = []

    def encode(self, macros: Iterable[MacroName], *, options: bool = True) -> bytes:
        """Give the bytes of a file, in which each macro comes before those that can use it."""
        hmms, form = self._hmms, self._form
        self._pieces = pieces = list[bytes]()
        if options:
            pieces += b"~o\n", form.keyword("<STREAMINFO>", len(hmms.widths), *hmms.widths)
            pieces += form.keyword("<VECSIZE>", sum(hmms.widths), end=""), form.keyword("<NULLD>", end="")
            pieces += f"<{hmms.kind}>{'' if hmms.is_discrete else '<DIAGC>'}".encode(), form.line_end()
        for name in sorted(macros, key=lambda name: _RANKS.get(name[0], 0)):
            pieces.append(self._reference(name))
            self._body(hmms.macros[name], name[0])
        return b"".join(pieces)

    def _reference(self, name: MacroName) -> bytes:
        return f"~{name[0]} {quote_string(name[1], always=True)}".encode() + self._form.line_end()

    def _part(self, part: Shared, letter: str) -> None:
        if part in self._references:
            self._pieces.append(self._references[part])
        else:
            self._body(part, letter)

    def _body(self, part: Shared, letter: str) -> None:
        pieces, form = self._pieces, self._form
        if isinstance(part, Model):
            pieces += form.keyword("<BEGINHMM>"), form.keyword("<NUMSTATES>", len(part.states) + 2)
            for number, state in enumerate(part.states, 2):
                pieces.append(form.keyword("<STATE>", number))
                self._part(state, "s")
            self._part(part.transitions, "t")
            pieces.append(form.keyword("<ENDHMM>"))
        elif isinstance(part, State):
            self._state(part)
        elif isinstance(part, Gaussian):
            self._part(part.mean, "u")
            self._part(part.variance, "v")
            pieces += form.keyword("<GCONST>", end=""), form.number(part.gconst)
        else:
            pieces += form.keyword(_KEYWORDS[letter], len(part.array)), form.array(part.array)

    def _state(self, state: State) -> None:
        pieces, form = self._pieces, self._form
        sizes = [len(pdf.weights if isinstance(pdf, Mixture) else pdf.dprobs) for pdf in state.streams]
        if max(sizes) > 1:
            pieces.append(form.keyword("<NUMMIXES>", *sizes))
        if state.stream_weights:
            self._part(state.stream_weights, "w")
        elif len(sizes) > 1:
            pieces += form.keyword("<SWEIGHTS>", len(sizes)), form.array(np.ones(len(sizes)))
        for number, pdf in enumerate(state.streams, 1):
            if len(sizes) > 1:
                pieces.append(form.keyword("<STREAM>", number))
            if isinstance(pdf, Discrete):
                runs = [(value, len(list(run))) for value, run in groupby(pdf.dprobs.tolist())]
                pieces += form.keyword("<DPROB>"), form.runs(runs)
                continue
            for index, gaussian in pdf.live():
                if len(pdf.weights) > 1:
                    pieces += form.keyword("<MIXTURE>", index + 1, end=""), form.number(pdf.weights[index])
                self._part(gaussian, "m")
