"""The statistics that `HERest -s` writes: how many frames each state of each model has seen."""

from collections.abc import Mapping

from senone.core.errors import InputError
from senone.core.files import StrPath
from senone.formats.hmm_set import Model, State
from senone.formats.scanner import Scanner


def read_occupancies(path: StrPath, models: Mapping[str, Model]) -> dict[State, float]:
    """Read lines of `index "name" occurrences` and the occupancies of that model's states."""
    scanner, occupancies = Scanner(path), {}
    while scanner.has_more():
        scanner.whole("a model's index")
        name = scanner.argument("a model's name")
        if name not in models:
            raise scanner.fault(f"the model {name!r} is not in the list; are these another set's statistics?")
        scanner.whole("a count of occurrences")
        states = models[name].states
        for number, state in enumerate(states):
            if scanner.at_line_end():
                raise scanner.fault(
                    f"{name!r} has {len(states)} states, but the line has {number} occupancies"
                )
            occupancies[state] = scanner.number("an occupancy")
        if not scanner.at_line_end():
            raise scanner.fault(f"{name!r} has {len(states)} states, but more follows their occupancies")
    if not occupancies:
        raise InputError(path, "the file of statistics is empty")
    return occupancies
