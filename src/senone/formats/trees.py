"""Decision trees and their questions, and HTK's files of both."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import InputError
from senone.core.files import StrPath
from senone.formats.scanner import Scanner

Questions = dict[str, tuple[str, ...]]
"""The patterns of each question, by its name. The answer is yes for a model whose name fits any."""

_QS = re.compile(r"QS\b", re.IGNORECASE)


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


def scan_question(scanner: Scanner, known: Mapping[str, tuple[str, ...]]) -> tuple[str, tuple[str, ...]]:
    """Take the name and the patterns that follow QS."""
    name, start = scanner.name("the question's name"), scanner.start
    if name in known:
        raise scanner.fault(f"the question {name!r} is defined twice", start)
    scanner.expect("{", "'{' and the question's patterns")
    return name, scanner.patterns("}")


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
