"""HQuant: make a codebook for vector quantisation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from senone.cli.htk.command_line import Arguments, CommandLine, Flag
from senone.cli.htk.data_flags import SOURCE_FORMAT, data_files
from senone.cli.htk.label_flags import LABEL_INPUT_FLAGS, SEGMENT_LABEL, label_store
from senone.core.errors import Faults, InputError, SenoneError
from senone.features.htk_data import HtkLoader
from senone.features.labelled_frames import label_spans
from senone.features.quantisation import DEFAULT_SIZE, CodebookSettings, Metric, make_codebook
from senone.features.streams import standard_widths
from senone.formats.codebook import check_replaceable, write_codebook
from senone.formats.parameter_kind import ParameterKind

COMMAND_LINE = CommandLine(
    "HQuant",
    "make a codebook for vector quantisation",
    (
        Flag("-d", "diagonal", "use the diagonal Mahalanobis metric, not the Euclidean"),
        Flag("-g", "global_variance", "with -d, store the global variance in every node"),
        SEGMENT_LABEL,
        Flag(
            "-n", "sizes", f"a stream and its number of codes, else {DEFAULT_SIZE}", (int, int), repeats=True
        ),
        Flag("-s", "num_streams", "number of streams", int, default=1),
        Flag("-t", "tree", "make a binary tree, not a list"),
        Flag("-w", "widths", "a stream and its width, else HTK's standard split", (int, int), repeats=True),
        SOURCE_FORMAT,
        *LABEL_INPUT_FLAGS,
    ),
    operands=("codebook",),
    files="data ...",
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    check_replaceable(given.codebook)
    frames, kind = _load_frames(given)
    if not 1 <= given.num_streams <= frames.shape[1]:
        raise SenoneError(
            f"-s {given.num_streams}: frames of {frames.shape[1]} values cannot fill the streams"
        )
    sizes = _for_each_stream("-n", given.sizes, [DEFAULT_SIZE] * given.num_streams)
    settings = CodebookSettings(sizes, _metric(given), given.tree)
    widths = _widths(given, kind, frames.shape[1])
    if given.trace:
        for number, width in enumerate(widths, 1):
            print(f"{'Tree' if given.tree else 'Flat'}-clustering data for stream {number} (width {width})")
    write_codebook(given.codebook, make_codebook(frames, kind, widths, settings))
    if given.trace:
        print(*(f"[{size}]" for size in sizes), "entries ->", given.codebook)


def _metric(given: Arguments) -> Metric:
    if given.diagonal:
        return Metric.GLOBAL_DIAGONAL if given.global_variance else Metric.DIAGONAL
    if given.global_variance:
        raise SenoneError("-g needs -d, because a Euclidean codebook stores no variances")
    return Metric.EUCLIDEAN


def _widths(given: Arguments, kind: ParameterKind, dim: int) -> tuple[int, ...]:
    all_given = len(dict(given.widths)) == given.num_streams
    defaults = [0] * given.num_streams if all_given else standard_widths(kind, dim, given.num_streams)
    return _for_each_stream("-w", given.widths, defaults)


def _for_each_stream(flag: str, pairs: list[tuple[int, int]], defaults: Sequence[int]) -> tuple[int, ...]:
    for stream, value in pairs:
        if not 1 <= stream <= len(defaults):
            raise SenoneError(f"{flag} {stream} {value}: there is no such stream, as -s is {len(defaults)}")
        if value < 1:
            raise SenoneError(f"{flag} {stream} {value}: must be at least 1")
    return tuple(dict(pairs).get(stream, default) for stream, default in enumerate(defaults, 1))


def _load_frames(given: Arguments) -> tuple[NDArray, ParameterKind]:
    files, store = data_files(given), label_store(given)
    loaded = list(HtkLoader(given.config, given.source_format, ignoring="V").load_all(files))
    kind, dim, pieces = loaded[0].kind, loaded[0].frames.shape[1], list[NDArray]()
    if kind.base in ("WAVEFORM", "DISCRETE"):
        raise InputError(files[0].path, f"{kind} cannot be clustered; give features, or set TARGETKIND")
    with Faults() as faults:
        for file, (frames, period, file_kind, _) in zip(files, loaded, strict=True):
            with faults.caught():
                if (file_kind, frames.shape[1]) != (kind, dim):
                    found = f"{frames.shape[1]} {file_kind} values"
                    raise InputError(file.path, f"{found} a frame, but {files[0].path} has {dim} {kind}")
                if given.label is None:
                    pieces.append(frames)
                else:
                    spans = label_spans(store.labels_for(file.name), given.label, period, len(frames))
                    pieces += [frames[span] for span in spans]
    if not sum(map(len, pieces)):
        raise SenoneError("there are no frames" + (f" with the label {given.label}" if given.label else ""))
    return np.concatenate(pieces), kind
