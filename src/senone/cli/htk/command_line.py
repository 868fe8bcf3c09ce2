"""HTK's command line: one-letter flags with their values, then files, then those of the script file."""

import os
import shlex
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import senone
from senone.core.errors import SenoneError
from senone.core.inputs import FileKind, plan_output
from senone.formats.htk_config import HtkConfig, parse_value, read_config
from senone.formats.htk_script import read_script
from senone.formats.htk_strings import is_number

Parser = Callable[[str], Any]
"""`int`, `float`, `str`, or any function that raises SenoneError for a bad value."""

_PLACEHOLDERS: dict[Parser, str] = {int: "N", float: "X"}


@dataclass(frozen=True)
class Flag:
    """One flag, whose value becomes the attribute `name` of the parsed arguments.

    The value is a bool for a flag that takes nothing, the thing itself for a flag that takes one, and
    otherwise a tuple of those given. With `repeats` it is a list of such values, one for each use.
    """

    letter: str
    """With its dash, such as `-t`."""
    name: str
    help: str
    takes: Parser | tuple[Parser, ...] = ()
    default: Any = None
    optional: tuple[Parser, ...] = ()
    """Further values, taken for as long as numbers follow. A string is taken unless a flag follows."""
    repeats: bool = False

    @property
    def required(self) -> tuple[Parser, ...]:
        return self.takes if isinstance(self.takes, tuple) else (self.takes,)

    @property
    def synopsis(self) -> str:
        required = [_PLACEHOLDERS.get(parser, "S") for parser in self.required]
        optional = [f"[{_PLACEHOLDERS.get(parser, 'S')}]" for parser in self.optional]
        return " ".join([self.letter, *required, *optional])

    def initial_value(self) -> Any:
        if self.repeats:
            return []
        return self.default if self.required or self.optional else False

    def take_value(self, words: deque[str]) -> Any:
        if len(words) < len(self.required):
            raise SenoneError(f"{self.letter} lacks a value: {self.synopsis} ({self.help})")
        values = [self._parse(words.popleft(), parser) for parser in self.required]
        for parser in self.optional:
            if words and (not words[0].startswith("-") if parser is str else is_number(words[0])):
                values.append(self._parse(words.popleft(), parser))
        if self.optional or len(values) > 1:
            return tuple(values)
        return values[0] if values else True

    def _parse(self, word: str, parser: Parser) -> Any:
        try:
            return parse_value(word, parser)
        except (SenoneError, ValueError) as error:
            raise SenoneError(f"{self.letter} {word}: {error}") from None


_STANDARD_FLAGS = (
    Flag("-A", "echo_command", "print the command line"),
    Flag("-C", "config_files", "read this config file", str, repeats=True),
    Flag("-D", "echo_config", "print the config"),
    Flag("-S", "script_files", "take further file arguments from this script file", str, repeats=True),
    Flag("-T", "trace", "trace level", int, default=0),
    Flag("-V", "echo_version", "print the version"),
)


class Arguments(SimpleNamespace):
    """An attribute for each flag and each leading operand, and these."""

    config: HtkConfig
    files: list[str]
    """The arguments after the leading operands, followed by the words of the script files."""
    trace: int


@dataclass(frozen=True)
class CommandLine:
    """A tool's flags and operands. The standard flags -A -C -D -S -T -V are added to them.

    >>> beam = Flag("-t", "beam", "pruning", float, optional=(float, float))
    >>> penalty = Flag("-p", "penalty", "word penalty", float, default=0.0)
    >>> line = CommandLine("HVite", "recognise", (beam, penalty), ("dictionary",), files="data ...")
    >>> given = line.parse("-p -1 -t 250 150 words.dict a.mfc".split())
    >>> given.penalty, given.beam, given.dictionary, given.files
    (-1.0, (250.0, 150.0), 'words.dict', ['a.mfc'])
    """

    tool: str
    summary: str
    flags: Sequence[Flag] = ()
    operands: Sequence[str] = ()
    """The names of the leading arguments, all of which must be given."""
    files: str = ""
    """How the usage line shows the other arguments: in `[ ]` if optional, empty if there are none."""
    outputs: Mapping[str, FileKind | None] = field(default_factory=dict)
    """The flags and operands that name a file to write, each with the kind of input that it may replace."""

    def usage(self) -> str:
        flags = [*self.flags, *_STANDARD_FLAGS]
        width = max(len(flag.synopsis) for flag in flags)
        rows = [
            f"  {flag.synopsis:<{width}}  {flag.help}"
            + ("" if flag.default is None else f" (default {flag.default})")
            for flag in flags
        ]
        return "\n".join([f"{self.tool}: {self.summary}", "", f"usage: {self._synopsis}", "", *rows])

    @property
    def _synopsis(self) -> str:
        return " ".join([self.tool, "[flags]", *self.operands, self.files]).strip()

    def parse(self, arguments: Sequence[str]) -> Arguments:
        """Parse, and act on the standard flags. With no arguments, print the usage and exit, as HTK does."""
        if not arguments or "--help" in arguments:
            print(self.usage())
            raise SystemExit(0)
        given, words = self._take_flags(arguments)
        default_config = [os.environ["HCONFIG"]] if os.environ.get("HCONFIG") else []
        given.config = read_config([*default_config, *given.config_files], self.tool)
        self._echo(given, arguments)
        if given.echo_version and not words and not given.script_files:
            raise SystemExit(0)
        for script in given.script_files:
            words += read_script(script)
        vars(given).update(zip(self.operands, words, strict=False))
        given.files = words[len(self.operands) :]
        needs_files = bool(self.files) and not self.files.startswith("[")
        if len(words) < len(self.operands) + needs_files:
            missing = [*self.operands, self.files][len(words)]
            raise SenoneError(f"{self.tool} needs {missing}; usage: {self._synopsis}")
        if given.files and not self.files:
            raise SenoneError(f"{given.files[0]!r} is one argument too many; usage: {self._synopsis}")
        for name, kind in self.outputs.items():
            if path := getattr(given, name):
                plan_output(path, kind)
        return given

    def _take_flags(self, arguments: Sequence[str]) -> tuple[Arguments, list[str]]:
        flags = {flag.letter: flag for flag in (*self.flags, *_STANDARD_FLAGS)}
        values = {flag.name: flag.initial_value() for flag in flags.values()}
        words, others = deque(arguments), []
        while words:
            word = words.popleft()
            if flag := flags.get(word):
                value = flag.take_value(words)
                values[flag.name] = [*values[flag.name], value] if flag.repeats else value
            elif word.startswith("-") and not is_number(word):
                raise SenoneError(f"{self.tool} does not support the flag {word}; it has {' '.join(flags)}")
            else:
                others.append(word)
        return Arguments(**values), others

    def _echo(self, given: Arguments, arguments: Sequence[str]) -> None:
        if given.echo_command:
            print(shlex.join([self.tool, *arguments]))
        if given.echo_version:
            print(f"{self.tool} of senone {senone.__version__}, compatible with HTK 3.4.1")
        if given.echo_config:
            for entry in given.config.entries.values():
                print(f"{entry.key:<17} = {entry.text:<16} # {entry.path}:{entry.line}")
