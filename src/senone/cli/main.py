"""The `senone` command imports each subcommand on use, so that help and the text tools start at once."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

import senone
from senone.cli.remarks import remarks_shown
from senone.core.errors import SenoneError
from senone.runtime.ownership import own_process

COMMANDS = {
    "run": ("run", "from a corpus to a phone error rate"),
    "prepare": ("prepare", "features, labels and lists for a corpus, and no training"),
    "train": ("train", "training alone, from HTK files"),
    "decode": ("decode", "error rates from a finished model, with other settings or data"),
    "eval": ("evaluate", "a model's loss and error on labelled features"),
    "cv": ("cross_validate", "the same for the model of each epoch"),
    "write": ("write", "a model's scaled log likelihoods or hidden values, as HTK files"),
    "check": ("check", "every fault in the data of a run or train line, without training"),
    "report": ("report", "one table that compares runs"),
    "recognize": ("recognize", "the timed phones of audio files"),
    "align": ("align", "the times of a known transcript's phones"),
    "export": ("export", "a network as ONNX"),
    "cntk": ("cntk.main", "a CNTK experiment as it stands: senone cntk configFile=..."),
    "htk": ("htk.main", "HTK's tools, with HTK's flags: senone htk TOOL ..."),
}
_OWN_HELP = ("htk",)
_RUNS = ("run", "train")
_RESUMING = (*_RUNS, "cntk")
_HELP = ("-h", "--help")
ERROR_PREFIX = "senone: error: "


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    _fill_closed_streams()
    try:
        with remarks_shown(), own_process(is_run=arguments[0] in _RUNS):
            _dispatch(*arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (SenoneError, OSError) as error:
        print(f"{ERROR_PREFIX}{error}", file=sys.stderr)
        return 1
    except MemoryError:
        print(f"{ERROR_PREFIX}out of memory; docs/limits.md says what takes it", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        advice = "; the same command goes on from what was saved" if arguments[0] in _RESUMING else ""
        print(f"senone: stopped{advice}", file=sys.stderr)
        return 130
    return 0


def _fill_closed_streams() -> None:
    """A closed stream becomes the null device, or else the next file to be opened would take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode, errors="replace"))


def _dispatch(name: str, *arguments: str) -> None:
    if name in (*_HELP, "help"):
        commands = "".join(f"\n  {command:<10} {summary}" for command, (_, summary) in COMMANDS.items())
        print(f"{senone.__doc__}\n\nusage: senone COMMAND [--help] ...\n{commands}")
    elif name == "--version":
        print(f"senone {senone.__version__}")
    elif name not in COMMANDS:
        raise SenoneError(f"there is no command {name!r}; choose from {', '.join(COMMANDS)}")
    else:
        module = import_module(f"senone.cli.{COMMANDS[name][0]}")
        if name not in _OWN_HELP and set(arguments) & set(_HELP):
            print(f"usage: {module.__doc__}{getattr(module, 'more_help', str)()}", end="")
        else:
            module.main(list(arguments))
