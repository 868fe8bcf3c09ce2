"""`senone report` on run folders whose errors are known."""

import json
import os
import re

import pytest
from markdown_it import MarkdownIt

from senone.cli.report import show_report
from senone.pipeline.runs.folder import reserve
from tests.support.commands import fails
from tests.support.reports import SENTENCE, Page, csv_rows, report, with_errors, write_run

AWKWARD = [
    "</s>",
    'a"b',
    "=1+1",
    "a|b",
    "*x* [l](u) `c`",
    "<script>x</script>",
    "[red]:smile:",
    "{{1}}&amp;\\",
]


@pytest.fixture
def sweep(tmp_path):
    """Two sizes with two seeds each, of which the larger makes 1.5 errors fewer in each utterance."""
    for number, (size, seed, errors) in enumerate([(8, 0, 3), (8, 1, 4), (16, 0, 1), (16, 1, 3)], 8):
        test = with_errors(*[errors] * 10, errors + 6, errors)
        write_run(tmp_path / str(number), test, with_errors(errors, errors), seed=seed, model={"size": size})
    return tmp_path


def figures(row, names):
    return [float(row[name]) for name in names.split()]


def test_seeds_share_a_row_which_is_tested_against_the_first(sweep, capsys):
    small, large = csv_rows(capsys, sweep)
    assert list(small)[:3] == ["runs", "model.size", "corpus"]
    assert (small["model.size"], large["model.size"], small["p"]) == ("8", "16", "")
    assert figures(small, "seeds dev_per test_per test_sd") == pytest.approx([2, 35, 40, 50**0.5])
    assert figures(large, "seeds dev_per test_per test_sd") == pytest.approx([2, 20, 25, 200**0.5])
    # The harder utterance is drawn 0 times in 35% of the resamples, 3 or more in 7%, and 4 or more in 1.4%.
    assert figures(large, "interval_low interval_high") == pytest.approx([20, 35])
    assert figures(large, "gap gap_low gap_high p") == pytest.approx([-15, -15, -15, 2 / 2**12])


def test_the_terminal_markdown_and_the_page_show_the_same_cells(sweep, capsys):
    cells = [
        "2",
        "16",
        "2",
        "20.00 ± 14.14",
        "25.00 ± 14.14",
        "20.00 to 35.00",
        "-15.00 (-15.00 to -15.00)",
        "<0.001",
    ]
    shown = report(capsys, sweep, "--html", sweep / "all.html")
    assert cells in [re.split(r"\s{2,}", line.strip()) for line in shown.splitlines()]
    assert "Row 2 has the lowest dev PER" in shown
    assert rendered(report(capsys, sweep, "--format", "markdown")).rows[2] == cells
    assert Page((sweep / "all.html").read_text()).rows[2][:-1] == cells


def rendered(markdown):
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))


def test_the_order_given_decides_the_first_row_and_dev_can_be_tested(sweep, capsys):
    large, small = csv_rows(capsys, sweep / "10", sweep, "--set", "dev")
    assert (large["model.size"], large["seeds"], small["interval_units"]) == ("16", "2", "2 utterances")
    assert figures(small, "gap p") == pytest.approx([15, 0.5])
    assert (small["interval_low"], small["gap_low"]) == ("", "")  # two utterances are too few
    shown = report(capsys, sweep / "10", sweep, "--set", "dev")
    assert "()" not in shown and "bootstrap" not in shown and "too small for intervals" in shown


@pytest.mark.parametrize(
    ("change", "settings", "cause"),
    [
        ({"data": {"train": "b", "test": "t"}}, {}, "other data"),
        ({"data": {"train": "b", "test": "t"}}, {"corpus": {"root": "/copy"}}, "other data"),
        ({"data": {"train": "b", "test": "t"}}, {"corpus": {"trainList": "half"}}, ""),
        ({"data": {"train": "a", "test": "u"}}, {"corpus": {"testList": "same-names"}}, "other data"),
        ({"code": {"mine.Net": "2"}}, {}, "other code"),
        ({"code": {"mine.Other": "2"}}, {}, ""),
        ({"decoded": "states"}, {}, "other output"),
    ],
)
def test_no_test_is_made_across_a_change_that_the_table_cannot_show(
    change, settings, cause, tmp_path, capsys
):
    identity = {"data": {"train": "a", "test": "t"}, "code": {"mine.Net": "1"}, "decoded": "labels"}
    for name, own, keys in (("a", identity, {}), ("b", identity | change, {"model": {"size": 9}} | settings)):
        (write_run(tmp_path / name, with_errors(1, 2), **keys) / "identity.json").write_text(json.dumps(own))
    _, row = csv_rows(capsys, tmp_path)
    assert (row["no_gap_because"], bool(row["p"])) == (cause, not cause)


def test_seeds_that_differ_in_their_counts_are_averaged_before_pairing(sweep, capsys):
    _, large = csv_rows(capsys, sweep / "8", sweep / "10", sweep / "11")
    assert figures(large, "gap gap_low p") == pytest.approx([-10, -10, 2 / 2**12])


def test_a_shuffle_seed_of_its_own_is_a_setting_and_a_repeated_seed_is_no_second_one(tmp_path, capsys):
    for name, shuffle in (("a", 0), ("b", 5), ("copy", 0)):
        write_run(tmp_path / name, with_errors(1, 2), reader={"randomizationSeed": shuffle})
    rows = csv_rows(capsys, tmp_path)
    assert [(row["reader.randomizationSeed"], row["seeds"]) for row in rows] == [
        ("0", "1"),
        ("5", "1"),
        ("0", "1"),
    ]


def test_speakers_are_drawn_whole_once_there_are_enough(tmp_path, capsys):
    speakers = [f"s{index // 4}" for index in range(80)]
    write_run(tmp_path / "a", with_errors(*[2] * 80), speakers=speakers)
    write_run(tmp_path / "b", with_errors(*[1] * 12, *[2] * 68), speakers=speakers, precision="bfloat16")
    _, row = csv_rows(capsys, tmp_path)
    assert row["interval_units"] == "20 speakers"
    assert float(row["p"]) == pytest.approx(2 / 2**3)  # three speakers gain, not twelve utterances


def test_failed_and_unfinished_runs_are_named_and_in_no_figure(sweep, capsys):
    (write_run(sweep / "12", seed=2, model={"size": 16}) / "error.txt").write_text("the loss is NaN\n")
    write_run(sweep / "13", model={"size": 32})
    write_run(sweep / "14", with_errors(1, 2), SGD={"maxEpochs": 9})  # told to go on after its result
    rows = csv_rows(capsys, sweep)
    assert [(row["status"], row["seeds"], row["test_per"]) for row in rows[1:]] == [
        ("2 finished, 1 failed", "2", "25.0"),
        *[("unfinished", "0", "")] * 2,
    ]
    shown = report(capsys, sweep, "--html", sweep / "all.html")
    assert "12 failed: the loss is NaN" in shown
    assert "14 is unfinished: 2 of 9 epochs" in shown


def test_the_first_row_with_a_result_is_the_baseline(sweep, capsys):
    write_run(sweep / "1", model={"size": 4})
    header, *_, last = rendered(report(capsys, sweep, "--format=markdown")).rows
    assert dict(zip(header, last, strict=True))["Against row 2"].startswith("-15.00")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"test": with_errors(1, 2, 3)}, "other utterances"),
        ({"test": [(SENTENCE[:4], SENTENCE[:4])] * 2}, "other references"),
        ({"test": with_errors(1, 2), "results": {"protocol": "standard"}}, "other protocol"),
    ],
)
def test_runs_on_other_material_are_neither_averaged_nor_paired(other, cause, tmp_path, capsys):
    write_run(tmp_path / "a", with_errors(1, 2))
    write_run(tmp_path / "b", seed=1, **other)
    _, row = csv_rows(capsys, tmp_path)
    assert (row["p"], row["no_gap_because"]) == ("", cause)


def test_rescoring_needs_only_the_hypotheses_and_changes_nothing(tmp_path, capsys):
    pairs = [(["h#", "q", "ix", "n", "h#"], ["h#", "ih", "n"])] * 2
    run = write_run(tmp_path / "run", pairs, counts=(8, 0, 2, 0), results={"protocol": "standard"})
    before = {file: file.read_bytes() for file in run.iterdir()}
    for protocol, per in (("standard", 25), ("all-61", 60), ("keep-q", 40), ("forgive-silence", 0)):
        (row,) = csv_rows(capsys, run, "--protocol", protocol)
        assert (row["protocol"], float(row["test_per"])) == (protocol, per)
    assert "Scored again" in report(capsys, run, "--protocol", "all-61")
    assert before == {file: file.read_bytes() for file in run.iterdir()}

    run = write_run(tmp_path / "costs", [("abxxx", "yyyab")], counts=(5, 0, 3, 3))
    assert [csv_rows(capsys, run, *flags)[0]["test_per"] for flags in ([], ["--costs=unit"])] == [
        "120.0",
        "100.0",
    ]
    assert "does not know 'a'" in fails(capsys, "report", run, "--protocol", "standard")


def test_the_names_of_recipes_stand_for_their_many_keys(tmp_path, capsys):
    for name, recipe, rate in (("a", "dnn", 1), ("b", "lstm", 1), ("c", "lstm", 2)):
        write_run(
            tmp_path / name, with_errors(1, 2), recipe=recipe, rate=rate, model=dict.fromkeys("vwxyz", recipe)
        )
    assert rendered(report(capsys, tmp_path, "--format=markdown")).rows[0][:5] == [
        "Row",
        "Run",
        "rate",
        "recipe",
        "Dev PER %",
    ]
    assert "model.z" in report(capsys, tmp_path, "--all-keys")


def test_users_text_stays_text(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [text.replace("/", "") for text in AWKWARD]
    for name, text in zip(names, AWKWARD, strict=True):
        write_run(tmp_path / name, with_errors(1, 2), note=text)
    expected = [list(each) for each in zip(names, AWKWARD, strict=True)]

    lines = report(capsys, *names, "--html", "all.html").splitlines()[4:]
    assert [re.split(r"\s{2,}", line)[1:3] for line in lines[: len(names)]] == expected
    for page in (
        rendered(report(capsys, *names, "--format=markdown")),
        Page((tmp_path / "all.html").read_text()),
    ):
        assert [row[1:3] for row in page.rows[1 : len(names) + 1]] == expected
        assert not {tag for tag, _ in page.tags} & {"script", "s", "em", "code", "a"}
    expected[2] = ["'=1+1"] * 2
    assert [[row["runs"], row["note"]] for row in csv_rows(capsys, *names)] == expected


@pytest.mark.parametrize("style", ["terminal", "markdown", "csv"])
def test_names_cannot_break_a_line_or_steer_a_terminal(style, tmp_path, capsys):
    write_run(tmp_path / os.fsdecode(b"a\n\x1b[2J\xff"), with_errors(1, 2))
    shown = report(capsys, tmp_path, "--format", style, "--html", tmp_path / "all.html")
    assert r"a\n\x1b[2J\udcff" in (rendered(shown).text if style == "markdown" else shown)
    assert r"a\n\x1b[2J\udcff" in Page((tmp_path / "all.html").read_text()).text


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("results.json", lambda text: text[:40], "results.json: is damaged"),
        ("results.json", lambda text: text.replace('"costs"', '"x"'), "it has no 'costs'"),
        ("metrics.jsonl", lambda text: text + "{", "metrics.jsonl:3: is damaged"),
        ("metrics.jsonl", lambda text: text.replace("3.0", '"three"'), "metrics.jsonl:1: is damaged"),
        ("test.hypotheses.mlf", lambda text: text.replace("z", "aa", 1), "but results.json has"),
        ("test.hypotheses.mlf", lambda text: text.replace("test1", "x"), "have no hypothesis: test1"),
    ],
)
def test_a_damaged_file_is_named(file, change, message, sweep, capsys):
    path = sweep / "8" / file
    path.write_text(change(path.read_text()))
    assert message in fails(capsys, "report", sweep)


def test_files_saved_on_windows_give_the_same_table(sweep, capsys):
    clean = csv_rows(capsys, sweep)
    for file in sweep.glob("*/*"):
        file.write_text(file.read_text() + "\n", encoding="utf-8-sig", newline="\r\n")
    assert csv_rows(capsys, sweep) == clean


def test_without_hypotheses_the_recorded_rates_still_show(sweep, capsys):
    for file in sweep.glob("1*/*.mlf"):
        file.unlink()
    _, row = csv_rows(capsys, sweep)
    assert (row["test_per"], row["no_gap_because"]) == ("25.0", "no hypotheses")
    assert "25.00" in report(capsys, sweep, "--html", sweep / "all.html")


def test_a_folder_of_runs_and_sweeps_shows_them_all(tmp_path, capsys):
    for name, size in (("b/10", 3), ("b/9", 2), ("a", 1)):
        reserve({"model": {"size": size}}, tmp_path / name)
    (tmp_path / "notes/old").mkdir(parents=True)
    (tmp_path / "notes/old/config.yaml").write_text("of: another program")
    assert [row["model.size"] for row in csv_rows(capsys, tmp_path)] == ["1", "2", "3"]


def test_slips_on_the_command_line(sweep, capsys):
    (sweep / "empty").mkdir()
    dev_only = write_run(sweep / "atr", with_errors(1, 2), results={"test": None})
    for arguments, message in [
        ([], "RUN"),
        ([sweep / "none"], "none: no such file"),
        ([sweep / "empty"], "is not a run or a sweep"),
        ([sweep, "--protocol", "x"], "drop-silence"),
        ([dev_only, "--set", "test"], "none of these runs has scored a test set"),
        ([sweep, "--html", sweep / "8" / "results.json"], "an .html file"),
        ([sweep, "--html", sweep / "8" / "report.html"], "that run's own page"),
    ]:
        assert message in fails(capsys, "report", *arguments)
    assert json.loads((sweep / "8" / "results.json").read_text())["test"]["n"] == 120


def test_a_sweeps_page_replaces_only_an_earlier_one(sweep, caplog):
    page = sweep / "report.html"
    show_report([sweep / "8"], page)
    show_report([sweep], page)
    assert "4 runs" in page.read_text()
    page.write_text("my notes")
    show_report([sweep], page)
    assert page.read_text() == "my notes"
    assert "senone did not make" in caplog.text
