"""One of CNTK's schedules gives a value for each epoch."""

from dataclasses import dataclass
from itertools import groupby
from typing import Generic, TypeVar

Number = TypeVar("Number", int, float)

MAX_ENTRIES = 1_000_000


def parse_number(text: str, kind: type[Number]) -> Number:
    """Read a number as CNTK's configs write it: `1#INF` is infinity, and `1e9` may be a count.

    >>> parse_number("1#INF", float), parse_number("2e3", int)
    (inf, 2000)
    """
    try:
        value = float(text.strip().upper().replace("1#INF", "INF"))
    except ValueError:
        value = float("nan")
    if value != value or (kind is int and not value.is_integer()):
        raise ValueError(f"{text!r} is not a {'whole ' if kind is int else ''}number")
    return kind(value)


@dataclass(frozen=True)
class Schedule(Generic[Number]):
    """`a:b*k:c` is `a` once, `b` for `k` epochs, and then `c` for ever.

    >>> rates = Schedule.parse("0.8:3.2*14:0.08", float)
    >>> rates.at(0), rates.at(14), rates.at(15), rates.at(99), len(rates.values)
    (0.8, 3.2, 0.08, 0.08, 16)
    >>> print(rates)
    0.8:3.2*14:0.08
    """

    values: tuple[Number, ...]

    @staticmethod
    def parse(text: str, kind: type[Number]) -> "Schedule[Number]":
        values: list[Number] = []
        for part in text.split(":"):
            value, star, times = part.partition("*")
            repeats = parse_number(times, int) if star else 1
            if not 1 <= repeats <= MAX_ENTRIES - len(values):
                raise ValueError(f"{part!r}: a schedule has from 1 to {MAX_ENTRIES:,} entries")
            values += [parse_number(value, kind)] * repeats
        return Schedule(tuple(values))

    def at(self, epoch: int) -> Number:
        """Give the value for an epoch counted from 0."""
        return self.values[min(epoch, len(self.values) - 1)]

    def __str__(self) -> str:
        runs = ((value, len(list(run))) for value, run in groupby(self.values))
        return ":".join(f"{value}*{count}" if count > 1 else f"{value}" for value, count in runs)
