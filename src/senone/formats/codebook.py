"""HTK's vector quantisation tables: for each stream, a list or a binary tree of centres."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import InputError, SenoneError
from senone.core.files import StrPath, naming_faults, numbered_lines, write_text
from senone.core.inputs import holds_data
from senone.formats.htk_config import parse_value
from senone.formats.parameter_kind import ParameterKind

MAX_CODE = 32767  # a DISCRETE file holds int16
NO_CHILD = -1

_DIAGONAL, _FULL, _EUCLIDEAN = 1, 2, 5
_FLOAT32_MAX = float(np.finfo(np.float32).max)


class StreamCodebook(NamedTuple):
    """The nodes of one stream: a list's in the order of search, a tree's in pre-order."""

    codes: NDArray[np.intp]
    """`[nodes]`, counted from 1. A tree's inner nodes have 0."""
    means: NDArray[np.float32]
    """`[nodes, width]`."""
    inverse_variances: NDArray[np.float32] | None = None
    """`[nodes, width]`, or None for the Euclidean metric."""
    children: NDArray[np.intp] | None = None
    """A tree's `[nodes, 2]` indices, left then right, with NO_CHILD at the leaves. None for a list."""


class Codebook(NamedTuple):
    kind: ParameterKind
    """Of the frames that it was made from. Code 0 stands for any kind."""
    streams: tuple[StreamCodebook, ...]

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(stream.means.shape[1] for stream in self.streams)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The highest code of each stream."""
        return tuple(int(stream.codes.max()) for stream in self.streams)


class _Node(NamedTuple):
    code: int
    left: int
    right: int
    mean: list[float]
    inverse_variance: list[float]
    line: int


class _Numbers:
    """The numbers of a file, in turn, however they are spread over lines."""

    def __init__(self, path: StrPath) -> None:
        self.path, self.line = path, 1
        self.words: Iterator[tuple[int, str]] = (
            (number, word) for number, line in numbered_lines(path) for word in line.split()
        )

    def take(self, what: str, kind: type, least: float, most: float) -> Any:
        self.line, word = next(self.words, (self.line, ""))
        try:
            value = parse_value(word, kind)
        except SenoneError:
            value = None
        if value is None or not least <= value <= most:
            found = repr(word[:40]) if word else "the end of the file"
            raise self.fault(f"expected {what} ({least:g} to {most:g}), found {found}")
        return value

    def fault(self, cause: str) -> InputError:
        return InputError(self.path, cause, self.line)


def read_codebook(path: StrPath) -> Codebook:
    numbers = _Numbers(path)
    kind_code = numbers.take("a parameter kind's code", int, 0, 0xFFFF)
    try:
        kind = ParameterKind.from_code(kind_code)
    except SenoneError as error:
        raise numbers.fault(str(error)) from None
    is_tree = numbers.take("the type, list or tree", int, 0, 1)
    metric = numbers.take("the metric", int, 1, _EUCLIDEAN)
    if metric not in (_DIAGONAL, _EUCLIDEAN):
        name = "full covariance" if metric == _FULL else "unknown"
        raise numbers.fault(f"metric {metric} ({name}) is not supported, only 1 (diagonal) and 5 (Euclidean)")
    num_nodes = numbers.take("the number of nodes", int, 1, 10**6)
    num_streams = numbers.take("the number of streams", int, 1, MAX_CODE)
    widths = [numbers.take("a stream's width", int, 1, MAX_CODE) for _ in range(num_streams)]
    streams: list[dict[int, _Node]] = [{} for _ in widths]
    for _ in range(num_nodes):
        stream = numbers.take("a node's stream", int, 1, num_streams) - 1
        identity, node = _read_node(numbers, widths[stream], metric == _DIAGONAL)
        if streams[stream].setdefault(identity, node) is not node:
            raise InputError(path, f"stream {stream + 1} has a second node {identity}", node.line)
    if extra := next(numbers.words, None):
        raise InputError(path, f"more follows the {num_nodes} nodes that the header counts", extra[0])
    return Codebook(
        kind, tuple(_link(path, number, nodes, is_tree) for number, nodes in enumerate(streams, 1))
    )


def _read_node(numbers: _Numbers, width: int, has_variances: bool) -> tuple[int, _Node]:
    code, line = numbers.take("a code", int, 0, MAX_CODE), numbers.line
    identity, left, right = (numbers.take("a node's id", int, 0, 10**6) for _ in range(3))
    mean = [numbers.take("a mean", float, -_FLOAT32_MAX, _FLOAT32_MAX) for _ in range(width)]
    inverse_variance = [
        numbers.take("an inverse variance", float, 1e-37, _FLOAT32_MAX) for _ in range(width * has_variances)
    ]
    return identity, _Node(code, left, right, mean, inverse_variance, line)


def _link(path: StrPath, stream: int, nodes: dict[int, _Node], is_tree: bool) -> StreamCodebook:
    """Follow the links from node 1, which must reach every node once."""
    indices: dict[int, int] = {}
    waiting: list[tuple[int, int | None]] = [(1, None)]
    while waiting:
        identity, linking_line = waiting.pop()
        if identity in indices or identity not in nodes:
            fault = "is linked to twice" if identity in indices else "is missing"
            raise InputError(path, f"node {identity} of stream {stream} {fault}", linking_line)
        indices[identity], node = len(indices), nodes[identity]
        if bool(node.left) != (is_tree and bool(node.right)):
            rule = "a tree's node has two children or none" if is_tree else "a list's node has no left child"
            raise InputError(path, rule, node.line)
        if not node.left and not node.code:
            raise InputError(path, "codes count from 1; only a tree's inner nodes have 0", node.line)
        waiting += [(child, node.line) for child in (node.right, node.left) if child]
    for identity in nodes.keys() - indices.keys():
        raise InputError(path, f"nothing links to node {identity} of stream {stream}", nodes[identity].line)
    ordered = [nodes[identity] for identity in indices]
    inverse_variances = np.array([node.inverse_variance for node in ordered], np.float32)
    children = [[indices.get(node.left, NO_CHILD), indices.get(node.right, NO_CHILD)] for node in ordered]
    return StreamCodebook(
        np.array([node.code for node in ordered]),
        np.array([node.mean for node in ordered], np.float32),
        inverse_variances if inverse_variances.size else None,
        np.array(children) if is_tree else None,
    )


def check_replaceable(path: StrPath) -> None:
    """Refuse to write over binary data: a bare `HQuant *.mfc` would lose its first file."""
    with naming_faults(path):
        if holds_data(path):
            with Path(path).open("rb") as file:
                if b"\0" in file.read(1024):
                    raise InputError(path, "this holds data, not a codebook; name the codebook first")


def write_codebook(path: StrPath, codebook: Codebook) -> None:
    first = codebook.streams[0]
    metric = _EUCLIDEAN if first.inverse_variances is None else _DIAGONAL
    num_nodes = sum(len(stream.codes) for stream in codebook.streams)
    header = [codebook.kind.code, int(first.children is not None), metric, num_nodes, len(codebook.streams)]
    lines = ["".join(f"{number} " for number in [*header, *codebook.widths])]
    for number, stream in enumerate(codebook.streams, 1):
        for index, code in enumerate(stream.codes):
            following = index + 1 if index + 1 < len(stream.codes) else NO_CHILD
            left, right = (NO_CHILD, following) if stream.children is None else stream.children[index]
            lines.append(f"{number} {code} {index + 1} {left + 1} {right + 1}")
            for vectors in (stream.means, stream.inverse_variances):
                if vectors is not None:
                    lines.append("".join(f" {value:e}" for value in vectors[index]))
            lines.append("")
    write_text(path, "\n".join(lines) + "\n")
