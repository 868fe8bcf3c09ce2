"""A Python caller sees progress, and gets its process back as it was."""

import logging
import sys
import warnings

import pytest

from senone.cli import console as module
from senone.cli.console import showing_progress

logger = logging.getLogger("senone.test")


def on_screen(text):
    """Apply the carriage returns."""
    lines = []
    for line in text.split("\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        lines.append(shown.rstrip())
    return lines


def test_a_notebook_draws_one_bar_and_keeps_only_the_lines(monkeypatch, capsys):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setenv("FORCE_COLOR", "1")  # as a kernel sets it
    monkeypatch.setattr(module, "_SECONDS_BETWEEN_NOTEBOOK_BARS", -1)
    with showing_progress() as console:
        with console.task("Epoch 1/1", 4) as advance:
            advance(1)
            logger.info("a remark")
            advance(1)
        console.say("done")
        console.table(["Set", "PER"], [["dev", "1.5"]])
    out = capsys.readouterr().out
    assert "░ 50%" in out
    assert on_screen(out) == ["a remark", "done", "Set  PER", "dev  1.5", ""]


@pytest.mark.parametrize("is_terminal", ["0", "1"])
def test_the_process_is_left_as_it_was_after_an_error(is_terminal, monkeypatch, capsys):
    def process():
        ours = logging.getLogger("senone")
        return (
            ours.level,
            [*ours.handlers],
            [*logging.root.handlers],
            [*warnings.filters],
            sys.stdout,
            sys.stderr,
        )

    monkeypatch.setenv("TTY_COMPATIBLE", is_terminal)
    before = process()
    with pytest.raises(KeyboardInterrupt), showing_progress() as console, console.task("Reading", 2):
        logger.warning("careful")
        raise KeyboardInterrupt
    assert process() == before
    assert "".join(capsys.readouterr()).count("senone: warning: careful") == 1


def test_a_callers_own_handler_is_not_echoed(monkeypatch, capsys):
    handler = logging.StreamHandler()
    handler.setLevel(logging.WARNING)
    monkeypatch.setattr(logging.root, "handlers", [handler])
    with showing_progress():
        logger.info("a remark")
        logger.warning("careful")
    assert capsys.readouterr() == ("a remark\n", "careful\n")
