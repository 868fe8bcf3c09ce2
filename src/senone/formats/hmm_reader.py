"""Reading HTK's HMM definitions, text or binary, and lists of models."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import Faults, InputError, SenoneError
from senone.core.files import StrPath, numbered_lines
from senone.formats.hmm_set import (
    MAX_COMPONENTS,
    MAX_STATES,
    MAX_WIDTH,
    Discrete,
    Gaussian,
    HmmSet,
    MacroName,
    Mixture,
    Model,
    Shared,
    State,
    Values,
    variance_floor_name,
)
from senone.formats.hmm_tokens import LARGEST, Items
from senone.formats.htk_strings import split_strings
from senone.formats.parameter_kind import BASES, DISCRETE, ParameterKind

_SUM_TOLERANCE = 0.01
_LEAST_VARIANCE = 1e-30


def read_model_list(path: StrPath) -> dict[str, tuple[str, int]]:
    """The physical name, and the line, of each logical name."""
    entries: dict[str, tuple[str, int]] = {}
    with Faults() as faults:
        for number, line in numbered_lines(path):
            try:
                names = split_strings(line, path, number)
                if len(names) > 2:
                    raise InputError(
                        path, f"expected 'name' or 'logical physical', found {line[:60]!r}", number
                    )
                if names[0] in entries:
                    raise InputError(path, f"{names[0]!r} is also on line {entries[names[0]][1]}", number)
                entries[names[0]] = names[-1], number
            except InputError as error:
                faults.add(error)
    if not entries:
        raise InputError(path, "the model list is empty")
    return entries


def read_hmm_set(
    macro_files: Sequence[StrPath],
    model_list: StrPath | None = None,
    directory: StrPath = ".",
    extension: str = "",
) -> HmmSet:
    """The listed models, or all, of the macro files (`-H`). Others come from a file each (`-d`, `-x`)."""
    reader = _Reader(macro_files)
    models = {} if model_list else reader.models_among(list(reader.macros))
    with Faults() as faults:
        for logical, (physical, line) in read_model_list(model_list).items() if model_list else ():
            if model := reader.macros.get(("h", physical)):
                models[logical] = cast(Model, model)
            elif (path := Path(directory, f"{physical}.{extension}" if extension else physical)).is_file():
                models[logical] = reader.model_named(physical, path)
            else:
                cause = f"the model {physical!r} is in no macro file (-H), and there is no file {path}"
                faults.add(InputError(str(model_list), cause, line))
    if not models:
        raise SenoneError(f"no model (~h) is defined in {', '.join(map(str, macro_files))}")
    return reader.finish(models)


def read_single_model(macro_files: Sequence[StrPath], path: StrPath) -> HmmSet:
    """The model that has the name of this file, from the macro files or else from the file itself."""
    reader, name = _Reader(macro_files), Path(path).name
    return reader.finish({name: reader.model_named(name, Path(path))})


class _Reader:
    def __init__(self, macro_files: Sequence[StrPath]) -> None:
        self.macros: dict[MacroName, Shared] = {}
        self._files: dict[str, list[MacroName]] = {}
        self._kind: ParameterKind | None = None
        self._widths: tuple[int, ...] = ()
        self._dim = 0
        self._code_counts: list[int] | None = None
        """Of each stream of the first state read; 0 for Gaussians."""
        self._unchecked: dict[str, dict[int, NDArray[np.float64]]] = defaultdict(dict)
        """The vectors of this file, by keyword and place."""
        self._bodies: dict[str, Callable[[], Shared]] = {
            "h": self._model,
            "s": self._state,
            "m": self._gaussian,
            "u": partial(self._vector, "<MEAN>"),
            "v": partial(self._vector, "<VARIANCE>"),
            "w": partial(self._vector, "<SWEIGHTS>"),
            "t": self._transitions,
        }
        for path in macro_files:
            self._read(path, Path(path).name)

    def models_among(self, names: list[MacroName]) -> dict[str, Model]:
        return {name: cast(Model, self.macros[letter, name]) for letter, name in names if letter == "h"}

    def model_named(self, name: str, path: Path) -> Model:
        """The only model of a file goes by the file's name, whatever its ~h says."""
        if ("h", name) not in self.macros:
            self._read(path, name, rename=True)
        if ("h", name) not in self.macros:
            raise InputError(path, f"the file does not define the model {name!r}")
        return cast(Model, self.macros["h", name])

    def finish(self, models: dict[str, Model]) -> HmmSet:
        assert self._kind is not None  # no state is read without one
        for stream, width in enumerate(self._widths):
            name = variance_floor_name(stream)
            if name in self.macros and (size := len(cast(Values, self.macros[name]).array)) != width:
                path = next(path for path, names in self._files.items() if name in names)
                raise InputError(path, f"{name[1]} has {size} values, but its stream is {width} wide")
        return HmmSet(self._kind, self._widths, self.macros, self._files, models)

    def _read(self, path: StrPath, model_name: str, rename: bool = False) -> None:
        self._items = items = Items(path)
        names = self._files.setdefault(str(path), [])
        if not items.head:
            raise InputError(path, "the model file is empty")
        rename = rename and items.count_models() == 1
        with np.errstate(invalid="ignore"):  # damaged bytes may be NaN, which is reported below
            while head := items.head:
                if head == "~o":
                    items.skip(head)
                    self._options()
                    continue
                if head != "<BEGINHMM>" and head[1:] not in self._bodies:
                    cause = f"expected a macro (~o ~{' ~'.join(self._bodies)}), found {head}"
                    raise items.fault(cause, items.place)
                place, name = items.place, ("h", model_name)
                if head != "<BEGINHMM>":
                    written = items.name(head)
                    name = name if rename and head == "~h" else (head[1], written)
                if name in self.macros:
                    raise items.fault(f'~{name[0]} "{name[1]}" is defined twice', place)
                self.macros[name] = self._bodies[name[0]]()
                names.append(name)
        self._check_vectors()

    def _options(self) -> None:
        items = self._items
        while True:
            head = items.head
            if head in ("<NUMSTATES>", "<STATE>"):
                return
            if head == "<VECSIZE>":
                dim = items.whole(head, 1, MAX_WIDTH)
                self._agree(dim, self._dim or sum(self._widths))
                self._dim = dim
            elif head == "<STREAMINFO>":
                sizes = items.sized(head, dtype=np.dtype(">i2")).tolist()
                widths = tuple(items.checked(width, 1, MAX_WIDTH) for width in sizes)
                self._agree(widths, self._widths)
                self._agree(sum(widths), self._dim)
                self._widths = widths
            elif head in ("<DIAGC>", "<NULLD>"):
                items.skip(head)
            elif head == "<HMMSETID>":
                items.skip_with_word()
            elif head[1:-1].split("_")[0] in BASES:
                items.skip(head)
                try:
                    kind = ParameterKind.parse(head[1:-1]).without("CK")
                except SenoneError as error:
                    raise items.fault(str(error)) from None
                self._agree(kind, self._kind)
                self._kind = kind
            else:
                return

    def _agree(self, value: object, earlier: object) -> None:
        if earlier and value != earlier:
            raise self._items.fault(f"{self._items.last_head} gives {value}, but earlier options {earlier}")

    def _part(self, head: str) -> Any:
        """Read a reference to a macro such as `~s`, or else a body of that kind."""
        if self._items.head != head:
            return self._bodies[head[1]]()
        name = self._items.name(head)
        if (part := self.macros.get((head[1], name))) is None:
            raise self._items.fault(
                f'{head} "{name}" is not defined before it is used; is a -H file missing?'
            )
        return part

    def _model(self) -> Model:
        items = self._items
        items.skip("<BEGINHMM>")
        self._options()
        size = items.whole("<NUMSTATES>", 3, MAX_STATES)
        self._options()
        states: dict[int, State] = {}
        while len(states) < size - 2:
            number = items.whole("<STATE>", 2, size - 1)
            if number in states:
                raise items.fault(f"state {number} is defined twice")
            states[number] = self._part("~s")
        transitions = self._part("~t")
        if len(transitions.array) != size:
            raise items.fault(f"the model has {size} states, but its transitions {len(transitions.array)}")
        items.skip("<ENDHMM>")
        return Model([states[number] for number in range(2, size)], transitions)

    def _state(self) -> State:
        items, first = self._items, self._items.last_place
        if self._kind is None or not (self._widths or self._dim):
            raise items.fault(
                "the kind and size of the data must come first, as in ~o <VecSize> 39 <MFCC_E_D_A>"
            )
        self._widths = self._widths or (self._dim,)
        count, weights = len(self._widths), None
        sizes, codes = [1] * count, [0] * count
        if items.head == "<NUMMIXES>":
            sizes = [
                items.checked(size, 1, MAX_COMPONENTS) for size in items.numbers(items.head, "h" * count)
            ]
        if items.head in ("<SWEIGHTS>", "~w"):
            weights = self._part("~w")
            if len(weights.array) != count or weights.array.min() < 0:
                raise items.fault(f"expected {count} stream weights, none of them negative")
        streams: list[Any] = [None] * count
        for stream in range(count):
            if items.head == "<STREAM>":
                stream = items.whole("<STREAM>", 1, count) - 1
            if streams[stream]:
                raise items.fault(f"stream {stream + 1} is defined twice")
            if items.head == "<DPROB>":
                streams[stream], codes[stream] = (
                    Discrete(np.array(items.dprobs(sizes[stream]))),
                    sizes[stream],
                )
            else:
                streams[stream] = self._mixture(stream, sizes[stream])
        if codes != self._code_counts:
            self._note_codes(codes, self._kind, first)
        return State(streams, weights)

    def _note_codes(self, codes: list[int], kind: ParameterKind, place: int) -> None:
        if self._code_counts or any(codes) != all(codes):
            cause = "all streams must be Gaussian, or all discrete with one size for each"
            raise self._items.fault(cause, place)
        if any(codes) and kind != DISCRETE and not kind.has("V"):
            raise self._items.fault(
                f"discrete models need the kind DISCRETE or one with _V, not {kind}", place
            )
        self._code_counts = codes

    def _mixture(self, stream: int, size: int) -> Mixture:
        items, first = self._items, self._items.place
        if size == 1 and items.head != "<MIXTURE>":
            return Mixture(np.array([1.0]), [self._gaussian_of(stream)])
        weights, gaussians = [0.0] * size, list[Gaussian | None]([None] * size)
        while items.head == "<MIXTURE>" or items.place == first:
            number, weight = items.numbers("<MIXTURE>", "hf")
            index = items.checked(number, 1, size) - 1
            if gaussians[index] or weight < 0:
                raise items.fault(f"component {index + 1} is defined twice, or has a negative weight")
            weights[index], gaussians[index] = weight, self._gaussian_of(stream)
        if abs(sum(weights) - 1) > _SUM_TOLERANCE:
            raise items.fault(f"the mixture's weights add up to {sum(weights):g}, not 1", first)
        return Mixture(np.array(weights), gaussians)

    def _gaussian_of(self, stream: int) -> Gaussian:
        first, gaussian = self._items.place, self._part("~m")
        if (size := len(gaussian.mean.array)) != self._widths[stream]:
            cause = f"the mean has {size} values, but stream {stream + 1} is {self._widths[stream]} wide"
            raise self._items.fault(cause, first)
        return cast(Gaussian, gaussian)

    def _gaussian(self) -> Gaussian:
        mean, variance = self._part("~u"), self._part("~v")
        if len(mean.array) != len(variance.array):
            raise self._items.fault(f"{len(variance.array)} variances follow {len(mean.array)} means")
        if self._items.head == "<GCONST>":
            self._items.numbers("<GCONST>", "f")
        return Gaussian(mean, variance)

    def _vector(self, head: str) -> Values:
        vector = self._unchecked[head][self._items.last_place] = self._items.sized(head)
        return Values(vector)

    def _check_vectors(self) -> None:
        """Check a file's vectors together, which costs far less than checking each."""
        for head, vectors in self._unchecked.items():
            least = _LEAST_VARIANCE if head == "<VARIANCE>" else -LARGEST
            if _usable(np.concatenate(list(vectors.values())), least).all():
                continue
            place, vector = next(each for each in vectors.items() if not _usable(each[1], least).all())
            index = _usable(vector, least).argmin()
            if abs(vector[index]) < LARGEST:
                raise self._items.fault(
                    f"variance {index + 1} is {vector[index]:g}; it must be above 0", place
                )
            raise self._items.fault(f"expected a finite number after {head}, found {vector[index]:g}", place)
        self._unchecked.clear()

    def _transitions(self) -> Values:
        values = self._items.sized("<TRANSP>", MAX_STATES, axes=2)
        matrix = values.reshape(math.isqrt(len(values)), -1)
        if not _usable(matrix, 0).all() or matrix[:, 0].any() or matrix[-1].any():
            raise self._items.fault(
                "transitions must be probabilities, and cannot enter the first state or leave the last"
            )
        for row, total in enumerate(matrix[:-1].sum(axis=1).tolist(), 1):
            if abs(total - 1) > _SUM_TOLERANCE:
                raise self._items.fault(f"row {row} of the transitions adds up to {total:g}, not 1")
        return Values(matrix)


def _usable(values: NDArray[np.float64], least: float) -> NDArray[np.bool_]:
    return (values >= least) & (values < LARGEST)
