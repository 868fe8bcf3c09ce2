"""The Gaussian and discrete recipes, and the alignments that hybrid networks learn, on corpora of tones."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from senone import load
from senone.cli.jobs import read_experiment
from senone.formats.codebook import read_codebook
from senone.formats.label_file import entry_labels
from senone.formats.mlf import read_mlf
from senone.formats.scp import key_of
from senone.pipeline.report import compare_runs, read_runs
from senone.pipeline.report.wording import sheet_of
from senone.pipeline.systems.system import System
from tests.support.commands import fails, metrics, results, senone
from tests.support.corpora import RATE, TONES_HZ, wav_bytes, write, write_tone_corpus
from tests.support.reference import HTK

GMM = ["gmm.mixtures=[1,2]", "gmm.passes=2", "gmm.segmentRounds=2"]
DNN = ["model.layerSizes=32", "SGD.minibatchSize=64", "SGD.learningRatesPerMB=1", "SGD.maxEpochs=3"]
HYBRID = [*DNN, *(f"alignment.{key}" for key in GMM)]
CTC = ["recipe=timit/ctc", "model.layerSizes=16", "SGD.learningRatesPerSample=0.03", "SGD.maxEpochs=15"]
WORDS = {"ONE": "aa m", "TWO": "iy s", "TWO(2)": "iy r s", "THREE": "r t m"}
WALK = HTK / "walk"


def run(corpus, out, *keys):
    senone("run", "corpus=folder", f"corpus.root={corpus}", f"out={out}", *keys)
    return results(out)


def labels_in(mlf):
    return {key_of(entry.pattern): entry_labels(mlf, entry) for entry in read_mlf(mlf)}


def training_labels(folder):
    return Path(results(folder)["files"]["train"]["labels.mlfFile"])


def boundary_errors_ms(mlf, truth, period_ms=10):
    """How far each aligned phone's start is from the tone's. Frame t lies at t * period + 12.5 ms."""
    errors = []
    for key, labels in labels_in(mlf).items():
        starts = [each for each in labels.segments if each.name.endswith("_s2")]
        rows = truth[int(key[1:])]
        assert [each.name for each in starts] == [f"{phone}_s2" for _, _, phone in rows]
        for each, (start, _, _) in zip(starts[1:], rows[1:], strict=True):
            errors.append((each.start_100ns / 100_000 - 0.5) * period_ms + 12.5 - 1000 * start / RATE)
    return np.array(errors)


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    """A corpus, its true times, and the folder of a finished `timit/gmm` run on it."""
    root = tmp_path_factory.mktemp("timed")
    truth = write_tone_corpus(root / "corpus")
    run(root / "corpus", root / "run", "recipe=timit/gmm", *GMM)
    return root / "corpus", truth, root / "run"


def test_monophones_recognise_and_align_the_tones(timed):
    _, truth, folder = timed
    found = results(folder)
    assert (found["recipe"], found["test"]["n"], found["unaligned"]) == ("timit/gmm", 32, [])
    assert found["test"]["per"] < 5
    assert "words" not in found
    assert f"{found['test']['per']:.2f}%" in (folder / "report.html").read_text()
    assert np.abs(boundary_errors_ms(folder / "alignments.mlf", truth)).mean() < 20


def test_the_stored_model_alone_gives_the_runs_hypothesis(timed, tmp_path):
    corpus, _, folder = timed
    found = load(shutil.copy(folder / "model.safetensors", tmp_path)).recognize(corpus / "wav" / "u009.wav")
    expected = labels_in(folder / "test.hypotheses.mlf")["u009"].segments
    assert tuple(phone.segment for phone in found.phones) == expected


def test_a_hybrid_shares_the_gmms_models_and_alignments(timed, tmp_path, monkeypatch):
    corpus, _, folder = timed
    monkeypatch.delattr("senone.pipeline.stages.monophones.train_monophones")
    monkeypatch.delattr("senone.pipeline.stages.alignments.align")
    found = run(corpus, tmp_path, *HYBRID)
    assert found["alignments"] == "forced alignment by 2-Gaussian monophones"
    assert training_labels(tmp_path).read_text() == (folder / "alignments.mlf").read_text()
    assert found["test"]["per"] < 10


def test_alignments_keep_their_times_at_another_frame_shift(timed, tmp_path):
    corpus, truth, folder = timed
    run(corpus, tmp_path, *HYBRID, "features.TARGETRATE=50000", "SGD.maxEpochs=1")
    finer = boundary_errors_ms(training_labels(tmp_path), truth, period_ms=5)
    assert np.abs(finer - boundary_errors_ms(folder / "alignments.mlf", truth)).max() <= 2.5


def test_a_network_realigns(timed, tmp_path):
    corpus, truth, _ = timed
    run(corpus, tmp_path / "first", *DNN, "alignment=split")
    realign = ["alignment.source=network", f"alignment.run={tmp_path / 'first'}"]
    assert "the network of" in run(corpus, tmp_path / "second", *DNN, *realign)["alignments"]
    first, second = (training_labels(tmp_path / name) for name in ("first", "second"))
    assert first.read_text() != second.read_text()
    assert np.abs(boundary_errors_ms(second, truth)).mean() < 20


@pytest.mark.parametrize("is_timed", [True, False])
def test_utterances_too_short_to_align_are_named_trained_on_and_scored(is_timed, tmp_path, capsys):
    write_tone_corpus(tmp_path / "corpus", timed=is_timed)
    crowded = ["aa", "iy"] * 10
    lines = [f"{n * 200_000} {(n + 1) * 200_000} " * is_timed + f"{name}\n" for n, name in enumerate(crowded)]
    for seed, key in enumerate(("u000", "u004")):  # of train, and of dev
        write(tmp_path / f"corpus/lab/{key}.lab", "".join(lines))
        write(tmp_path / f"corpus/wav/{key}.wav", wav_bytes(np.random.default_rng(seed).normal(0, 99, 6400)))
    for name in ("fresh", "cached"):
        found = run(tmp_path / "corpus", tmp_path / name, *HYBRID)
        assert "cannot be aligned, so their phones are split evenly: u000, u004" in capsys.readouterr().err
        assert (found["unaligned"], found["dev"]["n"]) == (["u000", "u004"], 3 * 8 + 20)
    states = labels_in(training_labels(tmp_path / "fresh"))["u000"].segments
    assert (states[-1].end_100ns, {each.name[:2] for each in states}) == (38 * 100_000, {"aa", "iy"})


def write_word_corpus(root):
    """Tones that spell three words each, with a pause after some. Returns each utterance's phones."""
    rng, lines, truth = np.random.default_rng(0), [], {}
    for key in (f"u{index:03}" for index in range(40)):
        words, phones = rng.choice(list(WORDS), 3), ["sil"]
        for place, word in enumerate(words):
            phones += WORDS[word].split() + ["sil"] * (place == 2 or rng.random() < 0.3)
        hertz = np.repeat(
            [TONES_HZ.get(phone, 0) for phone in phones], 160 * rng.integers(8, 13, len(phones))
        )
        tones = 8000 * np.sin(2 * np.pi * hertz * np.arange(len(hertz)) / RATE)
        write(root / f"{key}.wav", wav_bytes(tones + rng.normal(0, 100, len(tones))))
        lines.append(f"{key} {' '.join(word.removesuffix('(2)') for word in words)}\n")
        truth[key] = phones
    write(root / "text", "".join(lines))
    write(root / "dict", "".join(f"{word} {phones}\n" for word, phones in WORDS.items()))
    return truth


def test_words_alone_give_a_recogniser_and_find_pauses_and_variants(tmp_path, capsys):
    corpus, folder = tmp_path / "corpus", tmp_path / "run"
    truth = write_word_corpus(corpus)
    words = [f"corpus.transcripts={corpus / 'text'}", f"corpus.dictionary={corpus / 'dict'}"]
    test = run(corpus, folder, "recipe=timit/gmm", *GMM, *words)["words"]["test"]
    assert (test["n"], test["wer"]) == (12, 0)
    assert "WER %" in capsys.readouterr().out
    assert (
        labels_in(folder / "test.words.hypotheses.mlf")["u009"].names
        == (corpus / "text").read_text().splitlines()[9].split()[1:]
    )
    aligned = labels_in(folder / "alignments.mlf")
    phones = {
        key: [name[:-3] for name in each.names if name.endswith("_s2")] for key, each in aligned.items()
    }
    assert phones == {key: truth[key] for key in aligned}
    assert list(System.load(folder / "model.safetensors").decoders) == ["phones", "words"]


@pytest.mark.parametrize("keys", [HYBRID, CTC], ids=["hybrid", "ctc"])
def test_networks_recognise_words_too(keys, tmp_path):
    corpus, folder = tmp_path / "corpus", tmp_path / "run"
    write_word_corpus(corpus)
    words = [f"corpus.transcripts={corpus / 'text'}", f"corpus.dictionary={corpus / 'dict'}"]
    found = run(corpus, folder, *keys, *words)
    assert (found["words"]["test"]["n"], found["words"]["test"]["wer"], found["unaligned"]) == (12, 0, [])
    said = (corpus / "text").read_text().splitlines()[9].split()[1:]
    assert labels_in(folder / "test.words.hypotheses.mlf")["u009"].names == said
    assert [word.label for word in load(folder).recognize(corpus / "u009.wav", words=True).words] == said

    senone("decode", folder, "wordDecoding.insertionPenalties=-9999", f"out={tmp_path / 'few'}")
    few = results(tmp_path / "few")
    assert (few["test"], few["words"]["test"]["deletions"] >= 8) == (found["test"], True)
    sheet = sheet_of(compare_runs(read_runs([folder, tmp_path / "few"])))
    rates = dict(zip(sheet.header, sheet.columns, strict=True))["Test WER %"].cells
    assert rates == ["0.00", f"{few['words']['test']['wer']:.2f}"]

    system = System.load(folder)  # as a release without words for networks left it
    replace(system, decoders={"phones": system.decoders["phones"]}).save(folder / "model.safetensors")
    senone("decode", folder, f"out={tmp_path / 'again'}")
    assert results(tmp_path / "again")["words"] == found["words"]


def test_the_demo_recognises_what_htks_own_walk_through_did(tmp_path, monkeypatch):
    # Clustering magnifies the last bits of the features, so start from HTK's codebook.
    monkeypatch.setattr(
        "senone.pipeline.stages.discrete_hmms.make_codebook", lambda *_: read_codebook(WALK / "vq/codebook")
    )
    for name in ("wav", "phn"):
        shutil.copytree(WALK / name, tmp_path / "corpus" / name)
    held_out = write(tmp_path / "list", "ru_0079\nru_0306\nru_0683\n")
    as_in_hvite = ["decoding.lmWeights=0", "decoding.insertionPenalties=-1"]
    keys = [f"labelScript={WALK / 'classes.led'}", f"corpus.devList={held_out}", *as_in_hvite]
    dev = run(tmp_path / "corpus", tmp_path / "run", "recipe=htk/demo", *keys)["dev"]
    ours, theirs = labels_in(tmp_path / "run/dev.hypotheses.mlf"), labels_in(WALK / "discrete/rec.mlf")
    assert {key: each.names for key, each in ours.items()} == {
        key: each.names for key, each in theirs.items()
    }
    summary = "D={deletions}, S={substitutions}, I={insertions}, N={n}]".format(**dev)
    assert summary in (WALK / "discrete/rec.results").read_text()
    assert read_codebook(tmp_path / "run/codebook").widths == (12, 12, 2)


@pytest.mark.parametrize("recipe", ["timit/gmm", "htk/demo"])
def test_the_printed_config_is_a_recipe_for_the_same_run(recipe, tmp_path, capsys):
    senone("run", f"recipe={recipe}", "--print-config")
    config = write(tmp_path / "config.yaml", capsys.readouterr().out)
    assert read_experiment([f"recipe={config}"]) == read_experiment([f"recipe={recipe}"])


def test_the_aligners_defaults_are_the_gmm_recipes():
    gmm, alignment = read_experiment(["recipe=timit/gmm"]), read_experiment([]).alignment
    assert (alignment.features, alignment.gmm) == (gmm.features, gmm.gmm)


def test_a_folder_of_someone_elses_models_is_left_alone(timed, tmp_path, capsys):
    write(tmp_path / "models.mmf", "mine")
    line = ["run", "recipe=timit/gmm", "corpus=folder", f"corpus.root={timed[0]}"]
    assert "already has models.mmf" in fails(capsys, *line, f"out={tmp_path}")
    assert "gmm.passes is 2 there and 4 here" in fails(capsys, *line, f"out={timed[2]}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run recipe=timit/gmm SGD.maxEpochs=2", "SGD is not a key"),
        ("run recipe=timit/gmm wordDecoding.ngramOrder=3", "wordDecoding is Viterbi with a bigram"),
        ("run recipe=htk/demo labelScript=none.led", "none.led: no such file"),
        ("run recipe=htk/demo discrete.probabilityFloor=0.5", "below 1/64"),
        ("run alignment.source=network", "needs alignment.run=DIR"),
        ("run recipe=timit/ctc alignment=split", "alignment.source has no effect"),
        ("train recipe=timit/gmm", "has no network"),
    ],
)
def test_mistakes_are_named(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in fails(capsys, *arguments.split())
    assert not list(tmp_path.iterdir())


def test_each_pass_is_logged_and_drawn_also_when_the_models_are_cached(timed, tmp_path, monkeypatch):
    corpus, _, folder = timed
    passes = metrics(folder)
    num_states = len((folder / "states.list").read_text().split())
    assert [(each["epoch"], each["gaussians"] / num_states) for each in passes] == [
        (1, 1),
        (2, 1),
        (3, 2),
        (4, 2),
    ]
    first, second, third, fourth = (each["train_log_likelihood"] for each in passes)
    assert first <= second < fourth
    assert third <= fourth
    page = (folder / "report.html").read_text()
    assert f"monophones, pass 4: {fourth:.5g}" in page
    assert "4 passes" in page
    monkeypatch.delattr("senone.pipeline.stages.monophones.train_monophones")
    run(corpus, tmp_path, "recipe=timit/gmm", *GMM)
    assert metrics(tmp_path) == passes
    senone("report", folder, tmp_path, "--html", tmp_path / "both.html")
    assert f"row 2, pass 4: {fourth:.5g}" in (tmp_path / "both.html").read_text()


def test_a_network_leaves_a_large_vocabulary_unsearched(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("senone.pipeline.stages.decoders.MAX_NETWORK_WORDS", 2)
    write_word_corpus(corpus := tmp_path / "corpus")
    words = [f"corpus.transcripts={corpus / 'text'}", f"corpus.dictionary={corpus / 'dict'}"]
    found = run(corpus, tmp_path / "run", *HYBRID, *words)
    assert "words" not in found and found["test"]["n"]
    assert "the training set has 3" in capsys.readouterr().out
