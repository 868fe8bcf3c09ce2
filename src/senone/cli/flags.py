"""These parsers are for the commands that take `--flags`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import NoReturn

from senone.core.errors import SenoneError


class Flags(ArgumentParser):
    """The command's help is its module's docstring."""

    def __init__(self, command: str) -> None:
        super().__init__(f"senone {command}", add_help=False, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise SenoneError(f"{message}; see `{self.prog} --help`")


class ModelFlags(Flags):
    """These flags are for the commands that put a finished run to use."""

    def __init__(self, command: str) -> None:
        super().__init__(command)
        self.add_argument("run", metavar="RUN", type=Path)
        self.add_argument("--out", "-o", type=Path)
        self.add_argument("--trust", action="append", default=[])
