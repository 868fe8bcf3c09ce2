import pytest
from hypothesis import given
from hypothesis import strategies as st

from senone.core.errors import SenoneError
from senone.core.segment import Segment
from senone.formats.label_file import LabelFormat, format_labels, read_labels, read_labels_as_htk
from tests.support.text_tools import NAMES, QUICK, write

pytest_plugins = ["tests.support.scratch"]
pytestmark = pytest.mark.usefixtures("scratch_folder")

SCORES = st.integers(-999, 999).map(lambda eighths: eighths / 8)
TIMES = st.lists(st.integers(0, 10**12), max_size=2).map(lambda times: [*sorted(times), None, None][:2])
SEGMENTS = st.builds(
    lambda name, times, score, above: Segment(name, *times, score, tuple(above)),
    NAMES,
    TIMES,
    SCORES,
    st.lists(st.tuples(NAMES, SCORES), max_size=2),
)


@QUICK
@given(st.lists(st.lists(SEGMENTS, max_size=3).map(tuple), min_size=1, max_size=2))
def test_round_trip(versions):
    labels = read_labels_as_htk(write("a.lab", "\n".join(format_labels(*versions))))
    assert [version.segments for version in (labels, *labels.alternatives)] == versions


@pytest.mark.parametrize(
    ("line", "segment"),
    [
        ("a", Segment("a")),
        ("5 a", Segment("a", 5)),
        ("a -1.5", Segment("a", score=-1.5)),
        ("0 1e5 3a", Segment("3a", 0, 100_000)),
        ("0 33333.4 42 -2", Segment("42", 0, 33_333, -2.0)),
        ("0 9 s2 -1 k -2 cat", Segment("s2", 0, 9, -1.0, (("k", -2.0), ("cat", 0.0)))),
        ("0 9 nan inf", Segment("nan", 0, 9, above=(("inf", 0.0),))),
        ("0\u00a09\u3000a", Segment("a", 0, 9)),
        ("0\t9  да", Segment("да", 0, 9)),
    ],
)
def test_htk_lines(line, segment):
    assert read_labels_as_htk(write("a.lab", line)).segments == (segment,)


def test_timit_labels_take_the_sample_rate_and_no_quoting():
    path = write("a.wrd", "0 80 'em\n80 160 h#\n")
    assert read_labels(path, LabelFormat.TIMIT).segments == (
        Segment("'em", 0, 50_000),
        Segment("h#", 50_000, 100_000),
    )
    assert read_labels(path, LabelFormat.TIMIT, 8000).segments[1].end_100ns == 200_000


def test_an_untidy_esps_file_keeps_its_line_numbers():
    labels = read_labels(write("a", "\ufeffsignal a\r\n#\r\n\t0.1 125 a \r\n\r\n0.29 26 b"), LabelFormat.ESPS)
    assert labels.segments == (Segment("a", 0, 1_000_000), Segment("b", 1_000_000, 2_900_000))
    assert str(labels.fault(1, "odd")) == "a:5: odd"


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("htk", "0 5 a\n5 9\n9 8 b", r"a:2: '5 9' has no label.*\n.*a:3: the label 'b' ends at"),
        ("htk", "0 5 a 1 2", "a:1: expected"),
        ("htk", "-5 5 a", "a:1: '-5' is not a time"),
        ("htk", "0 1e999 a", "a:1: '1e999' is not a time"),
        ("htk", "0 5 'em", "a:1: the quote ' is never closed"),
        ("htk", "0 0.25 a\n0.25 1.5 b", "a:2: the time 0.25 looks like seconds"),
        ("htk", "#!MLF!#", "a:1: this is an MLF"),
        ("htk", "#\n0.39 125 pau\n0.50 125 a", "a:3: .*ESPS"),
        ("timit", "0 5", "a:1: expected 'start end name'"),
        ("timit", "0 nan a", "a:1: 'nan' is not a time"),
        ("esps", "0.1 125 a", "a: not an ESPS label file"),
        ("esps", "#\n0.2 125 a\n0.1 125 b", "a:3: the label 'b' ends at 0.1 s, before its start at 0.2 s"),
    ],
)
def test_faults(format, text, message):
    with pytest.raises(SenoneError, match=message):
        read_labels_as_htk(write("a", text), LabelFormat(format))
