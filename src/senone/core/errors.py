"""These errors are the user's to fix. The command line prints them without a traceback."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from os import PathLike

MAX_FAULTS_SHOWN = 20
MAX_FAULTS = 10_000
"""A pass stops once it has found this many."""


class SenoneError(Exception):
    """This is a fault in the input, the settings or the machine. Its message says how to fix it."""


class InputError(SenoneError):
    """This is a fault at a place in a file.

    >>> print(InputError("train.mlf", "the label 'zz' is not in states.list", line=12))
    train.mlf:12: the label 'zz' is not in states.list
    """

    def __init__(self, path: str | PathLike[str], cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path, self.cause, self.line = path, cause, line

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        return f"{place}: {self.cause}"


class ManyErrors(SenoneError):
    """These are all the faults that one pass found."""

    def __init__(self, errors: list[SenoneError], shown: int = MAX_FAULTS_SHOWN) -> None:
        super().__init__(errors, shown)
        self.errors, self.shown = errors, shown

    def __str__(self) -> str:
        count = len(self.errors)
        title = f"{count} faults:" if count < MAX_FAULTS else f"stopped after {count:,} faults:"
        lines = [title, *map(str, self.errors[: self.shown])]
        if count > self.shown:
            lines.append(f"... and {count - self.shown} more")
        return "\n  ".join(lines)


def each_fault(error: SenoneError) -> list[SenoneError]:
    return error.errors if isinstance(error, ManyErrors) else [error]


class Faults:
    """This gathers faults inside a `with` block and raises them together at its end.

    >>> with Faults() as faults:
    ...     for line in (1, 2):
    ...         with faults.caught():
    ...             raise InputError("a.scp", "no such file", line)
    Traceback (most recent call last):
    senone.core.errors.ManyErrors: 2 faults:
      a.scp:1: no such file
      a.scp:2: no such file
    """

    def __init__(self) -> None:
        self.errors: list[SenoneError] = []
        self._said: set[str] = set()

    def add(self, error: SenoneError) -> None:
        """A fault that is met twice, as in a list that two sets share, counts once."""
        for each in each_fault(error):
            if (message := str(each)) not in self._said:
                self._said.add(message)
                self.errors.append(each)
            if len(self.errors) >= MAX_FAULTS:
                raise ManyErrors(self.errors[:MAX_FAULTS])

    @contextmanager
    def caught(self) -> Iterator[None]:
        """Note a fault raised in the block, and carry on after it."""
        try:
            yield
        except SenoneError as error:
            self.add(error)

    def __enter__(self) -> "Faults":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, SenoneError):
            self.add(error)
        elif error is not None:
            return
        if self.errors:
            raise (self.errors[0] if len(self.errors) == 1 else ManyErrors(self.errors)) from None


def gathering(faults: Faults | None) -> AbstractContextManager[Faults]:
    """Give the caller's `faults`, so that it can go on with what is sound, or else new ones to be raised."""
    return nullcontext(faults) if faults else Faults()


def first_few(names: list[str], shown: int = 5) -> str:
    """Name the start of a list in a message.

    >>> first_few(list("abcd"), shown=2)
    'a, b and 2 more'
    """
    rest = len(names) - shown
    return ", ".join(names[:shown]) + (f" and {rest} more" if rest > 0 else "")
