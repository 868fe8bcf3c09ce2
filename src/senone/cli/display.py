"""This module writes epoch lines and result tables."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from senone.cli.console import ConsoleProgress, clock
from senone.learners.settings import SgdSettings
from senone.pipeline.runs.folder import HELD_OUT_SPLITS
from senone.pipeline.runs.published import Comparison, compare, published_curve
from senone.scoring.protocols import Protocol

if TYPE_CHECKING:
    from senone.pipeline.report.runs import Run


def criteria_text(loss: float, error: float | None) -> str:
    """Write a loss, and the error if there is one.

    >>> criteria_text(1.23456, 0.4), criteria_text(33.28, None)
    ('loss 1.2346, error 40.00%', 'loss 33.2800')
    """
    return f"loss {loss:.4f}" + ("" if error is None else f", error {error:.2%}")


def epoch_line(record: Mapping[str, Any], sgd: SgdSettings) -> str:
    epoch, last, seconds = record["epoch"], sgd.max_epochs, record["seconds"]
    parts = [f"Epoch {epoch:>{len(str(last))}}/{last}"]
    for split in ("train", "dev"):
        if record[f"{split}_loss"] is not None:
            parts.append(f"{split} {criteria_text(record[f'{split}_loss'], record[f'{split}_error'])}")
    parts.append(f"{record['frames'] / max(seconds, 1e-9):,.0f} frames/s")
    return " | ".join([*parts, f"{clock(seconds * (last - epoch))} left"] if epoch < last else parts)


def epoch_printer(console: ConsoleProgress) -> Callable[[Mapping[str, Any], SgdSettings], None]:
    return lambda record, sgd: console.say(epoch_line(record, sgd))


def show_written(console: ConsoleProgress, lists: Mapping[str, Path]) -> None:
    for node, scp_file in lists.items():
        what = "arrays are" if scp_file.suffix.lower() == ".npz" else "files are listed"
        console.say(f"{node}: the {what} in {scp_file}")


def show_run(console: ConsoleProgress, run: "Run") -> None:
    """Show a finished run's error rates and, on standard TIMIT, CNTK's published log beside its own."""
    results = run.results
    name = results["standard_timit"] and run.settings.get("published")
    if name and (comparisons := compare(run.history, published_curve(name))):
        show_comparison(console, comparisons, results["alignments"])
    _show_results(console, results)
    hypotheses = ", the hypotheses" if results["dev"] or results["test"] else ""
    console.say(f"The model, results.json{hypotheses} and report.html are in {run.folder}")


def _show_results(console: ConsoleProgress, results: Mapping[str, Any]) -> None:
    console.say()
    console.say(f"Recipe:   {results['recipe']}")
    console.say(f"Corpus:   {results['corpus_description']}")
    if not (results["dev"] or results["test"]):
        cause = "no set was held out" if "decoding" in results else "this network does not recognise phones"
        console.say(f"There is no error rate, because {cause}.")
        return
    console.say(f"Protocol: {results['protocol']} ({Protocol(results['protocol']).description})")
    _show_error_rates(console, results, "per")
    if "words" in results:
        console.say("Word error rate, with a word bigram from the training transcripts:")
        _show_error_rates(console, results["words"], "wer")
    for remark in results["remarks"]:
        console.say(remark)


def _show_error_rates(console: ConsoleProgress, figures: Mapping[str, Any], rate: str) -> None:
    counts = ("n", "substitutions", "deletions", "insertions")
    rows = [
        [split, f"{each[rate]:.2f}", *(str(each[key]) for key in counts)]
        for split in HELD_OUT_SPLITS
        if (each := figures[split])
    ]
    console.say()
    console.table(["Set", f"{rate.upper()} %", *(key.capitalize() for key in counts)], rows)
    console.say()


def show_comparison(console: ConsoleProgress, comparisons: Sequence[Comparison], alignments: str) -> None:
    """Show a row for each epoch, with our figures, CNTK's, and the difference."""
    columns = list(dict.fromkeys(each.column for each in comparisons))
    rows = []
    for epoch, group in groupby(comparisons, key=lambda each: each.epoch):
        cells = {
            c.column: [f"{c.ours:.4f}", f"{c.published:.4f}", f"{c.ours - c.published:+.4f}"] for c in group
        }
        rows.append([str(epoch), *(cell for column in columns for cell in cells.get(column, [""] * 3))])
    console.say()
    console.say("Beside CNTK's published log. CNTK trained on its own GMM alignments.")
    console.say(f"This run's alignments: {alignments}. Frame figures agree only if the alignments do.")
    console.table(["Epoch", *(title for column in columns for title in (column, "CNTK", "difference"))], rows)
