"""These are the parts of HResults' report, column for column, since scripts read them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from senone.scoring.counts import Alignment, ErrorCounts, LabelPair, total_counts

WIDTH = 67


def rule(title: str = "", character: str = "-") -> str:
    """
    >>> rule("File Results")
    '-------------------------- File Results ---------------------------'
    """
    text = f" {title} " if title else ""
    return (character * ((WIDTH - 1 - len(text)) // 2) + text).ljust(WIDTH, character)


def file_line(name: str, counts: ErrorCounts) -> str:
    correct, accuracy = _percentages(counts)
    return (
        f"{name}:  {correct:6.2f}({accuracy:6.2f})  [H={counts.hits:4}, D={counts.deletions:3}, "
        f"S={counts.substitutions:3}, I={counts.insertions:3}, N={counts.n:3}]"
    )


def aligned_lines(alignment: Alignment) -> list[str]:
    """
    >>> aligned_lines(Alignment(["sil", "a"], ["b", "a", "c"], "SHI"))
    [' LAB: sil a   ', ' REC: b   a c ']
    """
    lines = [" LAB: ", " REC: "]
    for pair in alignment.pairs():
        width = 1 + max(len(label or "") for label in pair)
        lines = [line + (label or "").ljust(width) for line, label in zip(lines, pair, strict=True)]
    return lines


def overall_lines(alignments: Sequence[Alignment], sentence_title: str, word_title: str) -> list[str]:
    counts = total_counts(alignments)
    right, total = sum(not alignment.path.strip("HF") for alignment in alignments), len(alignments)
    correct, accuracy = _percentages(counts)
    return [
        f"{sentence_title}: %Correct={100 * right / total:.2f} [H={right}, S={total - right}, N={total}]",
        f"{word_title}: %Corr={correct:.2f}, Acc={accuracy:.2f} [H={counts.hits}, D={counts.deletions}, "
        f"S={counts.substitutions}, I={counts.insertions}, N={counts.n}]",
    ]


def confusion_lines(table: Counter[LabelPair], labels: Sequence[str]) -> Iterator[str]:
    """Each reference label has a row, and each hypothesis label a column, whose name reads downwards."""
    height = max(map(len, labels))
    margin = max(height, 4)
    for depth in range(height):
        letters = "".join(f"  {label[depth : depth + 1]:1} " for label in labels)
        yield f"{'':{margin}} {letters}" + (" Del [ %c / %e]" if depth == height - 1 else "")
    n = sum(count for (reference, _), count in table.items() if reference is not None)
    for label in labels:
        row = [table[label, other] for other in labels]
        cells = "".join(f" {count:2} " if count < 100 else f" {count}" for count in row)
        line = f"{label:>{margin}} {cells} {table[label, None]:3}"
        if substitutions := sum(row) - table[label, label]:
            line += f" [{100 * table[label, label] / sum(row):4.1f}/{100 * substitutions / n:3.1f}]"
        yield line
    yield f"{'Ins':{margin}}" + "".join(f" {table[None, label]:3}" for label in labels)


def _percentages(counts: ErrorCounts) -> tuple[float, float]:
    """Give %Corr, which overlooks insertions, and Acc, which is 100 minus the error rate."""
    if not counts.n:
        return 100.0, 100 - counts.per
    return 100 * counts.hits / counts.n, 100 * (counts.hits - counts.insertions) / counts.n
