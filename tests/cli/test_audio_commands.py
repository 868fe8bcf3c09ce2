"""`senone recognize` and `senone align`: the files that they take, and those that they write."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import soundfile
from praatio import textgrid

from senone.pipeline.runs.folder import reserve
from senone.pipeline.systems.system import System
from tests.support.commands import fails, senone
from tests.support.corpora import write
from tests.support.stored_runs import DNN, opened, segments_in

AUDIO = DNN / "u009.wav"
EXPECTED = segments_in(DNN / "test.hypotheses.mlf")["u009"]
PHONES = [each.name for each in EXPECTED]
ODD_LABELS = {"sil": "</s>", "s": 'a"b', "r": "=1+1", "aa": "'é\\", "m": "."}
ODD_NAMES = ['a"b', "=1+1", "[red]é 1"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("senone.pipeline.systems.recognizer.load", lambda run, **_: opened(run))


def copies(*names):
    return [write(Path(name), AUDIO.read_bytes()) for name in names]


def phones_in(path):
    return {
        entry["key"]: [each["label"] for each in entry["phones"]]
        for entry in json.loads(Path(path).read_text())
    }


def test_odd_labels_and_names_stay_plain_text_in_every_format(tmp_path, capsys):
    system, run = System.load(DNN), tmp_path / "model.safetensors"
    decoder, weights = system.decoders["phones"]
    odd = replace(decoder, phones=tuple(ODD_LABELS.get(phone, phone) for phone in decoder.phones))
    units = replace(system.units, models={ODD_LABELS.get(p, p): x for p, x in system.units.models.items()})
    replace(system, units=units, decoders={"phones": (odd, weights)}).save(run)
    segments = tuple(each._replace(name=ODD_LABELS[each.name]) for each in EXPECTED)
    rows = [(each.start_100ns / 1e7, each.end_100ns / 1e7, each.name) for each in segments]
    files = copies(*(f"{name}.wav" for name in ODD_NAMES))

    senone("recognize", run, *files)
    table = "".join(f"{start:9.3f} {end:9.3f}  {label}\n" for start, end, label in rows)
    assert capsys.readouterr().out == "".join(f"{file}\n{table}" for file in files)

    for out in ("out.mlf", "out.ctm", "out.json"):
        senone("recognize", run, *files, "--out", out)
    assert segments_in("out.mlf") == dict.fromkeys(["a_b", *ODD_NAMES[1:]], segments)
    assert [line.split() for line in Path("out.ctm").read_text().splitlines()] == [
        [name.replace(" ", "_"), "1", f"{start:.3f}", f"{end - start:.3f}", label]
        for name in ODD_NAMES
        for start, end, label in rows
    ]
    assert phones_in("out.json") == {name: [label for *_, label in rows] for name in ODD_NAMES}

    senone("recognize", run, *files, "--format", "TextGrid", "--out", "grids")
    for name in ODD_NAMES:
        grid = textgrid.openTextgrid(
            f"grids/{name}.TextGrid", includeEmptyIntervals=False, reportingMode="error"
        )
        assert list(map(tuple, grid.getTier("phones").entries)) == rows

    senone("align", run, *files, "--transcripts", "out.mlf", "--out", "aligned.json")
    assert phones_in("aligned.json") == phones_in("out.json")


def test_folders_and_lists_with_namesakes_and_a_bad_file(capsys):
    copies("in/ann/1.wav", "in/bo/1.WAV", "other/x y.wav")
    write(Path("in/bo/2.wav"), AUDIO.read_bytes()[:999])
    write(Path("list"), '\ufeff"other/x y.wav" \r\n\r\nin/ann/1.wav\r\nlost.wav')
    message = fails(capsys, "recognize", DNN, "in", "--list", "list", "-o", "out.json")
    assert "2.wav: truncated" in message and "lost.wav" in message
    assert phones_in("out.json") == dict.fromkeys(["in-ann-1", "in-bo-1", "other-x_y"], PHONES)


def test_each_recording_in_a_folder_is_recognised_or_named(capsys, monkeypatch):
    copies("in/a.wav", "in/a.WAV.wav", "in/b.wav", "in/bare", "in/.dot.wav", "in/shut/c.wav")
    samples, rate = soundfile.read(AUDIO, dtype="int16")
    soundfile.write("in/b.flac", samples // 2, rate)
    soundfile.write("in/d.AIFF", samples, rate)
    write(Path("in/e.ad"), samples.astype(">i2").tobytes())
    for name in ("f.m4a", "notes.txt", "._a.wav"):
        write(Path("in", name), "no audio")
    monkeypatch.setattr(
        "os.access", lambda path, *_, **__: Path(path).name != "shut"
    )  # root may read anything
    message = fails(capsys, "recognize", DNN, "in", "-o", "out.json")
    assert all(
        text in message for text in ("3 faults", "d.AIFF: not WAV", "f.m4a: not WAV", "shut: no permission")
    )
    assert "same name and samples: in/a.wav" in message
    found = {Path(entry["audio"]).name for entry in json.loads(Path("out.json").read_text())}
    assert found == {"a.WAV.wav", "b.wav", "b.flac", "bare", ".dot.wav", "e.ad"}
    assert list(phones_in("out.json").values()) == [PHONES] * len(found)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("recognize", "name audio files"),
        ("recognize a.wav --frmat ctm", "unrecognized arguments: --frmat"),
        ("recognize a.wav --out out.xyz", "tells no format"),
        ("recognize a.wav b.wav --format textgrid", "holds one recording"),
        ("recognize a.wav --format ctm --out b.wav", "named like audio"),
        ("recognize lost.wav --out a.txt", "lost.wav"),
        ("align a.wav --out a.txt", "is an input"),
        ("align a.wav --words", "needs --dictionary"),
        ("align b.wav", "found no transcript"),
    ],
)
def test_slips_are_explained_and_lose_nothing(line, cause, capsys):
    files = [*copies("a.wav", "b.wav"), write(Path("a.txt"), "aa")]
    before = [file.read_bytes() for file in files]
    command, *rest = line.split()
    assert cause in fails(capsys, command, DNN, *rest)
    assert [file.read_bytes() for file in files] == before


@pytest.mark.parametrize("name", ["results.json", "test.hypotheses.mlf"])
def test_a_runs_own_results_are_not_written_over(name, capsys):
    reserve({"seed": 0}, Path("run"))
    out = write(Path("run", name), "the run's")
    assert "the run's own files" in fails(capsys, "recognize", DNN, AUDIO, "--out", out)
    assert out.read_text() == "the run's"
    senone("recognize", DNN, AUDIO, "--out", name)  # elsewhere the name is free
    assert "u009" in Path(name).read_text()


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("a.txt", "\ufeff" + " ".join(PHONES[1:-1]) + "\r\n", []),
        ("a.lab", " ".join(PHONES), []),
        ("a.lab", "\n".join(PHONES), []),
        ("a.PHN", "".join(f"{n} {n + 1} {phone}\n" for n, phone in enumerate(PHONES)), []),
        ("texts/a.txt", " ".join(PHONES), ["--transcripts", "texts"]),
        ("texts/a.txt", " ".join(PHONES), ["--transcripts", "texts/a.txt"]),
        ("all.txt", "b aa\na " + " ".join(PHONES), ["--transcripts", "all.txt"]),
        ("a.txt", "aa", ["--text", " ".join(PHONES)]),
    ],
    ids=range(8),
)
def test_transcripts_are_found(name, text, flags):
    write(Path(name), text)
    senone("align", DNN, *copies("a.wav"), *flags, "--out", "out.json")
    assert phones_in("out.json") == {"a": PHONES}


def test_words_and_phones_are_two_tiers_that_cover_the_recording():
    write(Path("dict"), f'a"b {" ".join(PHONES[1:3])}\n=1+1 {" ".join(PHONES[3:-1])}\n')
    senone(
        "align",
        DNN,
        shutil.copy(AUDIO, "."),
        "--text",
        'a"b =1+1',
        "--dictionary",
        "dict",
        "-o",
        "a.TextGrid",
    )
    grid = textgrid.openTextgrid("a.TextGrid", includeEmptyIntervals=True, reportingMode="error")
    assert grid.validate("error")
    words, phones = grid.getTier("words").entries, grid.getTier("phones").entries
    assert [each.label for each in words] == ["", 'a"b', "=1+1", ""]
    assert [each.start for each in words] == [phones[place].start for place in (0, 1, 3, 7)]
    assert words[-1].end == phones[-1].end == grid.maxTimestamp
