"""Decision trees and their questions, and HTK's files of both."""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import InputError
from senone.core.files import StrPath
from senone.core.inputs import FileKind, note_input
from senone.formats.htk_strings import QUOTED_STRING, quote_string
from senone.formats.scanner import Scanner

Questions = dict[str, tuple[str, ...]]
"""The patterns of each question, by its name. The answer is yes for a model whose name fits any."""

_QS = re.compile(r"""QS(?=[\s"'])""", re.IGNORECASE)
_HEADING = re.compile(rf"(?:{QUOTED_STRING}|\S+)\[[0-9]{{1,4}}\]")
_NODE = re.compile(r"(?:0|-[0-9]{1,9})(?![^\s}])")


@dataclass(frozen=True)
class Tree:
    """A tree holds its nodes in the order of splitting. A branch is a node's number, or `~leaf`."""

    root: int
    questions: NDArray[np.int64]
    """[nodes]"""
    branches: NDArray[np.int64]
    """[nodes, 2] For no and for yes."""

    def leaves_of(self, answers: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Find the leaf of each row of `answers`, which is [contexts, questions]."""
        places = np.full(len(answers), self.root)
        while len(rows := np.flatnonzero(places >= 0)):
            nodes = places[rows]
            places[rows] = self.branches[nodes, answers[rows, self.questions[nodes]].astype(int)]
        return ~places


class NamedTree(NamedTuple):
    tree: Tree
    leaves: list[str]
    """The name of each leaf's state macro."""


@dataclass
class Forest:
    """A forest holds what a file of trees does. Nodes number the questions in their order here."""

    questions: Questions = field(default_factory=dict)
    trees: dict[tuple[str, int], NamedTree] = field(default_factory=dict)
    """By the phone, and the state as HTK numbers it."""


def scan_question(scanner: Scanner, known: Mapping[str, tuple[str, ...]]) -> tuple[str, tuple[str, ...]]:
    """Take the name and the patterns that follow QS."""
    name, start = scanner.name("the question's name"), scanner.start
    if name in known:
        raise scanner.fault(f"the question {name!r} is defined twice", start)
    scanner.expect("{", "'{' and the question's patterns")
    patterns = scanner.patterns()
    while scanner.accept(","):
        patterns += scanner.patterns()
    scanner.expect("}", "',' or '}'")
    return name, patterns


def read_questions(path: StrPath) -> Questions:
    """Read a file of lines such as `QS "L_Nasal" {m-*,n-*}`."""
    scanner, questions = Scanner(path), Questions()
    while scanner.has_more():
        if not scanner.match(_QS):
            raise scanner.expected("a question such as QS L_Nasal {m-*,n-*}")
        name, patterns = scan_question(scanner, questions)
        questions[name] = patterns
    if not questions:
        raise InputError(path, "the file holds no question")
    return questions


def read_trees(path: StrPath, forest: Forest, states: Container[str]) -> None:
    """Add a file's questions and trees to `forest`. Each leaf must name one of `states`."""
    note_input(path, FileKind.TREES)
    scanner, own, read = Scanner(path), Questions(), set[tuple[str, int]]()
    while scanner.has_more():
        if scanner.match(_QS):
            name, patterns = scan_question(scanner, own)
            if set(forest.questions.setdefault(name, patterns)) != set(patterns):
                raise scanner.fault(f"the question {name!r} is already defined, with other patterns")
            own[name] = patterns
            continue
        if not (heading := scanner.match(_HEADING)):
            raise scanner.expected("QS, or a tree's phone and state such as aa[2]")
        written, _, state = heading[:-1].rpartition("[")
        if (key := (scanner.value_of(written), int(state))) in read:
            raise scanner.fault(f"the tree {heading} is defined twice")
        read.add(key)
        forest.trees[key] = _scan_tree(scanner, forest.questions, states)
    if not read:
        raise InputError(path, "the file holds no tree")


def _scan_tree(scanner: Scanner, questions: Questions, states: Container[str]) -> NamedTree:
    numbers, leaves = {name: number for number, name in enumerate(questions)}, dict[str, int]()
    rows: dict[int, list[int]] = {}
    awaited = {0: scanner.start}

    def leaf() -> int:
        if (name := scanner.name("a node's number or a state macro's name")) not in states:
            raise scanner.fault(f'~s "{name}" is not among the models; were they tied by these trees?')
        return ~leaves.setdefault(name, len(leaves))

    def branch() -> int:
        if not (written := scanner.match(_NODE)):
            return leaf()
        if (node := -int(written)) in rows or node in awaited:
            raise scanner.fault(f"two branches lead to the node {written}")
        awaited[node] = scanner.start
        return node

    root = 0 if scanner.accept("{") else leaf()
    while root == 0 and not scanner.accept("}"):
        if not (written := scanner.match(_NODE)):
            raise scanner.expected("a node's number such as 0 or -1, or '}'")
        if awaited.pop(node := -int(written), None) is None:
            cause = "is defined twice" if node in rows else "is on no branch of the nodes above it"
            raise scanner.fault(f"the node {written} {cause}")
        if (question := scanner.name("a question's name")) not in numbers:
            raise scanner.fault(f"the question {question!r} is not defined by any QS before it")
        rows[node] = [numbers[question]]
        rows[node] += [branch(), branch()]
    if root == 0 and awaited:
        node, position = awaited.popitem()
        raise scanner.fault(f"the tree lacks its node {-node}", position)
    order = {node: number for number, node in enumerate(rows)}
    table = np.array(
        [[asked, *(order.get(end, end) for end in ends)] for asked, *ends in rows.values()], np.int64
    ).reshape(-1, 3)
    return NamedTree(Tree(root, table[:, 0], table[:, 1:]), list(leaves))


def text_of_trees(forest: Forest) -> str:
    return "".join(f"{line}\n" for line in _lines(forest))


def _lines(forest: Forest) -> Iterator[str]:
    names = [
        "'" + quote_string(name, always=True)[1:-1].replace("'", "\\'") + "'" for name in forest.questions
    ]
    for name, patterns in zip(names, forest.questions.values(), strict=True):
        yield f"QS {name} {{ {','.join(quote_string(each, always=True) for each in reversed(patterns))} }}"
    yield ""
    for (phone, state), (tree, leaves) in forest.trees.items():
        quoted = [quote_string(leaf, always=True) for leaf in leaves]
        yield f"{quote_string(phone, always=phone.startswith('#'))}[{state}]"
        if tree.root < 0:
            yield from (f"   {quoted[~tree.root]}", "")
            continue
        yield "{"
        for node, (question, ends) in enumerate(zip(tree.questions, tree.branches.tolist(), strict=True)):
            branches = "".join(f" {quoted[~end]:>9} " if end < 0 else f"  {-end:5d}    " for end in ends)
            yield f" {-node:3d} {names[question]:>24} {branches}"
        yield from ("}", "")
