"""HLStats: count labels, and estimate a bigram."""

from collections import Counter
from collections.abc import Iterator, Sequence

from senone.cli.htk.command_line import CommandLine, Flag
from senone.cli.htk.label_flags import LABEL_FILE_FLAGS, SENTENCE_ENDS, label_store
from senone.core.errors import Faults, SenoneError, first_few
from senone.core.inputs import FileKind, note_input
from senone.core.segment import TICKS_PER_SECOND
from senone.corpora.label_statistics import LabelStatistics
from senone.formats.arpa import write_arpa
from senone.formats.dictionary import Dictionary, read_dictionary, write_word_list
from senone.formats.matrix_bigram import write_matrix_bigram

COMMAND_LINE = CommandLine(
    "HLStats",
    "count labels, and estimate a bigram",
    (
        Flag("-b", "bigram", "write a bigram to this file", str),
        Flag("-c", "max_count", "list the labels that occur at most this often", int),
        Flag("-d", "durations", "print duration statistics"),
        Flag("-f", "matrix_floor", "least probability in a matrix bigram", float, default=0.0),
        Flag("-l", "covered_list", "write the list of the labels that occur to this file", str),
        Flag("-o", "backoff", "make a back-off bigram in the ARPA format, not a matrix"),
        SENTENCE_ENDS,
        Flag("-t", "threshold", "back off for pairs seen at most this often", int, default=0),
        Flag("-u", "unigram_floor", "least unigram count in a back-off bigram", float, default=1.0),
        *LABEL_FILE_FLAGS,
    ),
    ("label_list",),
    files="labels ...",
    outputs={"bigram": None, "covered_list": FileKind.LABEL_LIST},
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    if not (given.bigram or given.durations or given.covered_list or given.max_count is not None):
        raise SenoneError("HLStats has nothing to do; give -b, -c, -d or -l")
    models = read_dictionary(given.label_list)
    if not any(entry.models for entries in models.values() for entry in entries):
        note_input(given.label_list, FileKind.LABEL_LIST)
    statistics = LabelStatistics(models, *given.sentence_ends or ())
    with Faults() as faults:
        for _, labels in label_store(given).read_all(given.files, faults):
            with faults.caught():
                statistics.add(labels)
    if not statistics.counts:
        raise SenoneError(f"there are no transcriptions in {first_few(given.files)}")
    if given.bigram and given.backoff:
        write_arpa(given.bigram, statistics.backoff_bigram(given.threshold, given.unigram_floor))
    elif given.bigram:
        write_matrix_bigram(given.bigram, statistics.matrix_bigram(given.matrix_floor))
    if given.covered_list:
        write_word_list(given.covered_list, (name for name in models if statistics.counts[name]))
    if given.durations:
        print("\nDuration Statistics:", *_duration_rows(statistics), "", sep="\n")
    if given.max_count is not None:
        print("\nLogical Model Counts:", *_count_rows(statistics, models, given.max_count), "", sep="\n")


def _duration_rows(statistics: LabelStatistics) -> Iterator[str]:
    yield f"{'Label':>12}   Count  AveDur  MinDur  MaxDur"
    for name, ticks in statistics.durations_100ns.items():
        summary = (sum(ticks) / len(ticks), min(ticks), max(ticks)) if ticks else ()
        milliseconds = "".join(f" {1000 * value / TICKS_PER_SECOND:7.1f}" for value in summary)
        yield f"{name:>12} {statistics.counts[name]:7}{milliseconds}"


def _count_rows(statistics: LabelStatistics, models: Dictionary, max_count: int) -> Iterator[str]:
    """A line `logical physical` of the list makes the first name count for the second in `PCount`."""
    physical = {name: (*entries[0].models, name)[0] for name, entries in models.items()}
    physical_counts: Counter[str | None] = Counter()
    for name, shared in physical.items():
        physical_counts[shared] += statistics.counts[name]
    yield f"{'Label':>12}   LCount   PCount"
    commonest_first = sorted(statistics.vocabulary, key=statistics.counts.__getitem__, reverse=True)
    for name in reversed(commonest_first):
        if statistics.counts[name] <= max_count:
            yield f"{name:>12} {statistics.counts[name]:8} {physical_counts[physical.get(name)]:8}"
