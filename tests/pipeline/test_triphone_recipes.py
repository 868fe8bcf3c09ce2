"""The triphone recipes on corpora of tones, and the features that they read."""

import json
import shutil
from fnmatch import fnmatchcase
from itertools import groupby, pairwise

import numpy as np
import pytest

from senone import load
from senone.cli.jobs import read_experiment
from senone.core.progress import SILENT
from senone.formats.audio import read_audio
from senone.formats.hmm_reader import read_hmm_set
from senone.formats.trees import Forest, read_trees
from senone.pipeline.stages.corpus import corpus_of
from senone.pipeline.stages.features import FeatureArchive
from senone.pipeline.systems.feature_transform import less_speaker_means
from senone.pipeline.systems.system import System
from tests.pipeline.test_hmm_recipes import labels_in, run, write_word_corpus
from tests.support.commands import fails, results, senone
from tests.support.corpora import RATE, label_text, sphere_bytes, write, write_tone_corpus

QUICK = ["triphones.passes=6", "triphones.realignments=1", "triphones.leaves=30", "triphones.gaussians=40"]
STAGES = ("tri1", "tri2", "tri3")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A folder with a corpus and a finished run of each recipe on it, and the corpus's true times."""
    root = tmp_path_factory.mktemp("triphones")
    truth = write_tone_corpus(root / "corpus")
    for stage in STAGES:
        adapting = ["triphones.fmllr.diagonalFrames=40"] * (stage == "tri3")
        run(root / "corpus", root / stage, f"recipe=timit/{stage}", *QUICK, *adapting)
    return root, truth


@pytest.mark.parametrize("stage", STAGES)
def test_triphones_recognise_and_align_the_tones(runs, stage):
    root, truth = runs
    found = results(root / stage)
    assert (found["test"]["n"], found["unaligned"]) == (32, [])
    assert found["test"]["per"] < 5
    assert 7 * 3 < len((root / stage / "states.list").read_text().split()) <= 30
    errors = []
    for key, labels in labels_in(root / stage / "alignments.mlf").items():
        starts = [each for each in labels.segments if "_s2_" in each.name]
        for each, (start, _, phone) in zip(starts, truth[int(key[1:])], strict=True):
            assert each.name.startswith(f"{phone}_s2_")
            errors.append(each.start_100ns / 1e7 + 0.0075 - start / RATE)
    assert np.abs(errors).mean() < 0.025


def test_no_pass_of_a_stage_lowers_the_likelihood(runs):
    passes = map(json.loads, (runs[0] / "tri3/metrics.jsonl").read_text().splitlines())
    stages = {stage: list(each) for stage, each in groupby(passes, lambda each: each["stage"])}
    assert list(stages) == ["monophones", *STAGES]
    for stage in STAGES:
        assert (len(stages[stage]), stages[stage][-1]["gaussians"]) == (6, 40)
        for before, after in pairwise(stages[stage]):
            cost_of_splits = 0.02 * 40 * (after["gaussians"] - before["gaussians"]) / after["gaussians"]
            assert after["train_log_likelihood"] > before["train_log_likelihood"] - cost_of_splits - 1e-4


@pytest.mark.parametrize("stage", STAGES)
def test_the_stored_model_alone_recognises_and_aligns(runs, stage, tmp_path, monkeypatch):
    root, truth = runs
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    model, audio = (
        load(shutil.copy(root / stage / "model.safetensors", tmp_path)),
        root / "corpus/wav/u009.wav",
    )
    expected = labels_in(root / stage / "test.hypotheses.mlf")["u009"].segments
    assert tuple(phone.segment for phone in model.recognize(audio).phones) == expected
    aligned = model.align(audio, [phone for _, _, phone in truth[9]]).phones
    np.testing.assert_allclose(
        [each.start for each in aligned], [row[0] / RATE for row in truth[9]], atol=0.05
    )


def test_htks_files_give_each_context_the_runs_own_states(runs):
    folder = runs[0] / "tri1"
    own = System.load(folder / "model.safetensors").acoustic.hmms
    theirs = read_hmm_set([folder / "models.mmf"], folder / "models.list")
    names = {state: name for (letter, name), state in theirs.macros.items() if letter == "s"}
    read_trees(folder / "trees", forest := Forest(), set(names.values()))
    assert len(theirs.models) == 8 * 7 * 8
    for context in np.ndindex(7, 7, 7):
        name = "{}-{}+{}".format(*(own.phones[phone] for phone in context))
        answers = [any(fnmatchcase(name, p) for p in each) for each in forest.questions.values()]
        for position, state in enumerate(theirs.models[name].states):
            senone = own.senones[context][position]
            tree, leaves = forest.trees[own.phones[context[1]], position + 2]
            assert names[state] == leaves[tree.leaves_of(np.array([answers]))[0]] == own.units.names[senone]
            means = [each.mean.array for each in state.streams[0].gaussians]
            np.testing.assert_allclose(means, own.mixtures.means[own.mixtures.spans[senone]], rtol=1e-5)


def test_decode_takes_another_ngram_and_trains_nothing(runs, tmp_path, monkeypatch):
    monkeypatch.delattr("senone.pipeline.stages.triphones.train_triphones")
    senone("decode", str(runs[0] / "tri3"), "decoding.ngramOrder=1", f"out={tmp_path}")
    found, said = (labels_in(tmp_path / f"test.{kind}.mlf") for kind in ("hypotheses", "references"))
    for key, labels in said.items():  # a unigram may hear one long tone as two
        assert [name for name, _ in groupby(found[key].names)] == labels.names
    assert System.load(tmp_path).decoders["phones"].decoder.settings.ngram_order == 1


def test_words_are_recognised_by_cached_stages_that_ask_the_users_questions(tmp_path, monkeypatch):
    write_word_corpus(corpus := tmp_path / "corpus")
    questions = write(tmp_path / "questions", 'QS "after_iy" {iy-*}\n')
    keys = [f"corpus.transcripts={corpus / 'text'}", f"corpus.dictionary={corpus / 'dict'}", *QUICK]
    keys.append(f"triphones.questions={questions}")
    test = run(corpus, tmp_path / "tri2", "recipe=timit/tri2", *keys)["words"]["test"]
    assert (test["n"], test["wer"]) == (12, 0)
    hmms = System.load(tmp_path / "tri2/model.safetensors").acoustic.hmms
    others = np.delete(hmms.senones, hmms.phones.index("iy"), axis=0)
    assert (others == others[:1, :, :1]).all()
    monkeypatch.delattr("senone.pipeline.stages.triphones.train_triphones")
    assert run(corpus, tmp_path / "tri1", "recipe=timit/tri1", *keys)["words"]["test"]["wer"] == 0


def test_means_are_taken_by_speaker_and_a_long_pause_has_no_part_in_them(tmp_path):
    write_tone_corpus(tmp_path, layout="timit")
    recipe = read_experiment(
        ["recipe=timit/tri1", "corpus=timit", f"corpus.root={tmp_path}", "corpus.partial=true"]
    )

    def features():
        source = FeatureArchive(corpus_of(recipe), "train", recipe.features, SILENT).source()
        own = [index for index, speaker in enumerate(source.speakers) if speaker == source.speakers[0]]
        return [source.utterances[index].audio for index in own], less_speaker_means(source)[: len(own)]

    audio, found = features()
    plain = read_experiment(["recipe=timit/tri1", "features.TARGETKIND=MFCC_0_D_A"]).features
    raw = np.concatenate([plain(read_audio(each)) for each in audio])
    raw[:, :13] -= raw[:, :13].mean(axis=0)
    assert len(audio) == 4
    np.testing.assert_allclose(np.concatenate(found), raw, atol=1e-3)

    speech, others = read_audio(audio[0]).samples, []
    for seconds in (3, 30):
        samples = np.append(speech, np.random.default_rng(0).normal(0, 100, seconds * RATE))
        write(audio[0].path, sphere_bytes(samples))
        write(audio[0].path.with_suffix(".phn"), label_text([(0, len(samples), "h#")], RATE))
        others.append(features()[1][1])
    np.testing.assert_allclose(*others, atol=0.05)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("triphones.questions=none.hed", "none.hed: no such file"),
        ("triphones.silence=[pause]", "phones that the corpus lacks: pause"),
        ("triphones.silence=[aa,iy,m,r,s,t,sil]", "every phone counts as silence"),
        ("triphones.passes=2", "fewer than the 2 passes"),
        ("triphones.leaves=0", "must be 1 or more"),
        ("triphones.lda.dim=0", "lda.dim 1 or more"),
        ("triphones.fmllr.fullFrames=5", "at most fmllr.fullFrames"),
    ],
)
def test_mistakes_are_named_before_any_training(key, message, capsys, tmp_path):
    write_tone_corpus(tmp_path / "corpus")
    line = ["run", "recipe=timit/tri3", "corpus=folder", f"corpus.root={tmp_path / 'corpus'}"]
    assert message in fails(capsys, *line, key, f"out={tmp_path / 'run'}")
    assert not (tmp_path / "run").exists()
