"""HHEd's scripts: commands of two letters, each followed by its arguments."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from senone.core.errors import Faults, SenoneError
from senone.core.files import StrPath
from senone.formats.hmm_set import MAX_COMPONENTS, MAX_STATES
from senone.formats.item_lists import Kind, scan_item_list
from senone.formats.scanner import Scanner
from senone.formats.trees import Questions, scan_question

_NAME = re.compile(r"[A-Za-z]{2}(?![A-Za-z_])")
_NEXT_COMMAND = re.compile(r"\n[ \t]*[A-Z]{2}\s")


class Command(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    line: int


def _items(*kinds: Kind) -> Callable[[Scanner], object]:
    return partial(scan_item_list, kinds=kinds)


_state = partial(Scanner.whole, what="a state's number", low=1, high=MAX_STATES)
_threshold = partial(Scanner.number, what="a threshold")
_file = partial(Scanner.argument, what="a file's name")
_macro = partial(Scanner.name, what="a macro's name")
_shareable = _items(*(kind for kind in Kind if kind not in (Kind.MODEL, Kind.MIXTURE)))

_ARGUMENTS: dict[str, tuple[Callable[[Scanner], object], ...]] = {
    "AT": (_state, _state, partial(Scanner.number, what="a probability", high=1), _items(Kind.TRANSITIONS)),
    "AU": (_file,),
    "CL": (_file,),
    "CO": (_file,),
    "LS": (_file,),
    "LT": (_file,),
    "MU": (
        partial(Scanner.accept, mark="+"),
        partial(Scanner.whole, what="a number of components", low=1, high=MAX_COMPONENTS),
        _items(Kind.MIXTURE),
    ),
    "NC": (partial(Scanner.whole, what="a number of clusters", low=1), _macro, _items(Kind.STATE)),
    "QS": (),
    "RO": (_threshold, lambda scanner: None if scanner.at_line_end() else _file(scanner)),
    "RT": (_state, _state, _items(Kind.TRANSITIONS)),
    "ST": (_file,),
    "TB": (_threshold, _macro, _items(Kind.STATE)),
    "TC": (_threshold, _macro, _items(Kind.STATE)),
    "TI": (_macro, _shareable),
    "TR": (partial(Scanner.whole, what="a level of tracing"),),
    "UT": (_shareable,),
}


def read_edit_script(path: StrPath) -> list[Command]:
    scanner, commands, questions = Scanner(path), [], Questions()
    with Faults() as faults:
        while scanner.has_more():
            try:
                commands.append(_command(scanner, questions))
            except SenoneError as error:
                faults.add(error)
                scanner.recover(_NEXT_COMMAND)
    return commands


def _command(scanner: Scanner, questions: Questions) -> Command:
    if not (name := (scanner.match(_NAME) or "").upper()):
        raise scanner.expected("a command of two letters")
    if name in ("JO", "HK"):
        raise scanner.fault(f"the command {name} is for tied mixtures, which are not supported")
    if name not in _ARGUMENTS:
        raise scanner.fault(f"the command {name} is not supported; there are {' '.join(_ARGUMENTS)}")
    line, arguments = scanner.line, tuple(scan(scanner) for scan in _ARGUMENTS[name])
    if name == "QS":
        question, patterns = arguments = scan_question(scanner, questions)
        questions[question] = patterns
    return Command(name, arguments, line)
