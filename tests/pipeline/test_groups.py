"""Each recipe with each choice of each config group, and with corpora of other rates or without times."""

import re
from dataclasses import replace

import numpy as np
import pytest

from senone.cli.jobs import read_experiment, read_job
from senone.core.errors import SenoneError
from senone.core.progress import SILENT
from senone.corpora.load import load_corpus
from senone.features.atr_front_end import AtrFrontEnd
from senone.features.htk_front_end import HtkFrontEnd
from senone.features.resampling import resampled
from senone.formats.audio import Audio
from senone.formats.parameter_file import write_archive
from senone.formats.parameter_kind import USER
from senone.pipeline.check import check_experiment
from senone.pipeline.recipe.catalogue import group_choices, recipe_names
from senone.pipeline.run import run
from senone.pipeline.runs.folder import folder_of
from senone.pipeline.settings import TrainJob
from senone.pipeline.stages.data import prepare
from senone.pipeline.stages.features import FeatureArchive
from tests.support.commands import results, senone
from tests.support.corpora import (
    RATE,
    TONES_HZ,
    label_text,
    tone_utterance,
    wav_bytes,
    write,
    write_tone_corpus,
)
from tests.support.stored_runs import assert_recognises_as_the_run_did

QUICK_GMM = ["alignment.gmm.mixtures=1", "alignment.gmm.passes=1", "alignment.gmm.flatStartPasses=6"]
OF_FRAMES = "timit/(dnn|adapt-lr|pretrain|multi-.*|autoencoder)"
OF_HMMS = "(timit/(gmm|tri.)|htk/demo)"
REFUSALS = {
    f"{OF_HMMS} (model|reader|SGD)=.*": "leave out (model|reader|SGD)=",
    f"{OF_HMMS} alignment=.*": "alignment is not a key",
    "htk/demo features=atr": "does not apply to features.type=atr",
    "atr/ctc-published features=(fbank|mfcc|spectrum)": "hopSearch=false",
    "(atr/.*|timit/ctc|timit/autoencoder) alignment=(split|tri.)": "alignment.source has no effect",
    "timit/senone-dnn model=(.*lstm.*|conformer)": "activation does not apply",
    "timit/senone-dnn SGD=(atr|halving|timit)": "the rest to null",
    "timit/senone-dnn reader=transcripts": "alignment.source has no effect",
    "timit/pretrain model=conformer": "pretraining .* null",
    f"{OF_FRAMES} model=(.*lstm.*|conformer)|timit/lstmp? reader=frames": "frameMode=false",
    "timit/lstmp? model=(blstm|conformer)": "reader.truncated=false",
    "(atr/.*|timit/(ctc|fast|best)) reader=(frames|truncated)": "frameMode=false|whole utterances",
    "timit/(autoencoder|lstmp?) SGD=(adam|atr)|timit/(fast|best) SGD=(atr|halving|timit)": "the rest to null",
}
"""These lines cannot work, and their messages say this."""


@pytest.fixture(scope="module")
def timit(tmp_path_factory):
    root = tmp_path_factory.mktemp("timit")
    write_tone_corpus(root, layout="timit")
    return ["corpus=timit", f"corpus.root={root}", "corpus.partial=true"]


@pytest.mark.parametrize("recipe", recipe_names())
def test_each_choice_passes_the_check_or_is_refused_with_the_settings(recipe, timit):
    small = [] if re.fullmatch(OF_HMMS, recipe) else ["model.layerSizes=4"]
    checked = []
    for group in ("features", "model", "reader", "SGD", "alignment", "decoding"):
        for choice in (f"{group}={each}" for each in group_choices(group)):
            line = [f"recipe={recipe}", choice, *timit, *small]
            causes = [cause for lines, cause in REFUSALS.items() if re.fullmatch(lines, f"{recipe} {choice}")]
            if causes:
                with pytest.raises(SenoneError, match=causes[0]):
                    read_experiment(line)
                continue
            settings = read_experiment(line)
            if choice in ("alignment=tri1", "alignment=tri2"):  # their check is that of tri3
                continue
            if group not in ("SGD", "decoding") and settings not in checked:  # these two never meet the data
                assert all(check_experiment(settings).values()), choice
                checked.append(settings)


@pytest.mark.parametrize(
    ("line", "dims"),
    [
        ("features=mfcc", [11 * 39]),
        ("features.NUMCHANS=40", [11 * 120]),
        ("features.TARGETKIND=FBANK_Z", [33 * 24]),
        ("features=mfcc reader.features.dim=117", [117]),
        ("reader.features.dim=null", [None]),
        ("reader.features.contextWindow=3", [72]),
        ("recipe=timit/autoencoder features=spectrum", [11 * 64, 11 * 64]),
        ("recipe=timit/multi-input streamFeatures.features2.NUMCEPS=9", [792, 30]),
    ],
)
def test_dim_follows_the_front_end_unless_it_is_set(line, dims):
    assert [each.dim for each in read_experiment(line.split()).reader.feature_streams.values()] == dims


@pytest.mark.parametrize(("width", "dim"), [(39, 429), (72, 792)])
def test_dim_follows_the_files_of_senone_train(width, dim, tmp_path):
    write_archive(tmp_path / "a.htk", [np.zeros((5, width), np.float32)], 100_000, USER)
    scp = write(tmp_path / "a.scp", f"{tmp_path / 'missing.htk'}\n{tmp_path / 'a.htk'}\n")
    job = read_job(TrainJob, [f"reader.features.scpFile={scp}", f"cvReader.features.scpFile={scp}"])
    assert job.reader.streams["features"].dim == job.cv_reader.streams["features"].dim == dim


def test_a_recipe_of_ones_own_may_set_dim(tmp_path):
    recipe = write(tmp_path / "mine.yaml", "defaults: [/timit/dnn, _self_]\nreader: {features: {dim: 216}}")
    assert read_experiment([f"recipe={recipe}"]).reader.streams["features"].dim == 216


@pytest.mark.parametrize(
    ("line", "bands"), [("features.NUMCHANS=40", 40), ("features=fbank", 24), ("features=mfcc", 0)]
)
def test_bands_follow_the_front_end(line, bands):
    settings = read_experiment(["recipe=timit/fast", line])
    assert (settings.model.bands, settings.augmentation.bands, settings.model.kernel_size) == (
        bands,
        bands,
        9,
    )


def test_a_second_stream_takes_the_frame_shift():
    settings = read_experiment(["recipe=timit/multi-input", "features.TARGETRATE=50000"])
    assert settings.front_ends["features2"].period_100ns == 50_000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recipe=timit/multi-task", "need corpus=timit"),
        ("recipe=timit/multi-input features.WINDOWSIZE=400000", "give streamFeatures the"),
        ("reader.features.dim=800", "such as 792"),
        ("recipe=timit/fast model.bands=5", "model.bands is 5"),
        ("recipe=timit/dnn model.frameStride=2", "model.frameStride=1"),
    ],
)
def test_a_fault_is_found_before_any_features_are_made(line, message, monkeypatch):
    monkeypatch.delattr(FeatureArchive, "make")
    with pytest.raises(SenoneError, match=message):
        run(read_experiment(line.split()))


@pytest.mark.parametrize(
    ("recipe", "folder"),
    [
        ("timit/dnn", "timit-dnn-sample-75897408"),
        ("timit/multi-input", "timit-multi-input-sample-ca6b82dd"),
        ("timit/fast", "timit-fast-sample-62724cb3"),
        ("atr/ctc", "atr-ctc-sample-d51e5a82"),
    ],
)
def test_default_folders_keep_their_names(recipe, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert folder_of(read_experiment([f"recipe={recipe}"])).name == folder


def test_a_filter_bank_ends_at_half_the_sample_rate():
    audio = Audio(np.random.default_rng(0).normal(0, 1000, 4000).astype(np.float32), 8000)
    wide = HtkFrontEnd("FBANK", lo_freq=64, hi_freq=8000)
    np.testing.assert_array_equal(wide(audio), replace(wide, hi_freq=4000).analyse(audio.samples, 1250))


@pytest.mark.parametrize("rate", [8000, 22050, 44100])
def test_the_atr_front_end_gives_a_tone_the_same_features_at_any_rate(rate):
    def tone(rate):
        times = np.arange(rate) / rate
        return Audio((8000 * np.sin(2 * np.pi * 700 * times) * np.sin(np.pi * times) ** 2).astype("f4"), rate)

    front_end = AtrFrontEnd()
    assert front_end.num_frames(rate, rate) == 101
    np.testing.assert_allclose(front_end(tone(rate)), front_end(tone(RATE)), atol=0.1)


def test_a_telephone_corpus_is_learnt_and_recognised(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(30):
        samples, rows = tone_utterance(rng)
        low = resampled(Audio(samples.astype(np.float32), RATE), 8000)
        write(tmp_path / f"corpus/u{index:02}.wav", wav_bytes(low.samples, 8000))
        # The tone of `t` is above 4 kHz, so it is silent here.
        write(tmp_path / f"corpus/u{index:02}.lab", re.sub("h#|t", "sil", label_text(rows)))
    keys = ["model.layerSizes=32", "SGD.minibatchSize=64", "SGD.learningRatesPerMB=1", "SGD.maxEpochs=3"]
    corpus = ["corpus=folder", f"corpus.root={tmp_path / 'corpus'}"]
    senone("run", *corpus, "features=mfcc", "alignment=split", *keys, f"out={tmp_path / 'run'}")
    assert results(tmp_path / "run")["test"]["per"] < 20
    assert_recognises_as_the_run_did(tmp_path / "run")


@pytest.mark.parametrize("units", ["phones", "words"])
def test_the_aligner_times_the_phones_for_timit_fast(units, tmp_path):
    truth = write_tone_corpus(tmp_path, timed=False)
    keys = ["recipe=timit/fast", "corpus=folder", f"corpus.root={tmp_path}", *QUICK_GMM]
    if units == "words":
        lines = [" ".join(row[2].upper() for row in rows[1:-1]) for rows in truth]
        write(tmp_path / "text", "".join(f"{line} (u{index:03})\n" for index, line in enumerate(lines)))
        write(tmp_path / "dict", "".join(f"{phone.upper()} {phone}\n" for phone in TONES_HZ))
        keys += [f"corpus.transcripts={tmp_path / 'text'}", f"corpus.dictionary={tmp_path / 'dict'}"]
    settings = read_experiment([*keys, "model.layerSizes=4"])
    data = prepare(load_corpus(settings.corpus), settings, SILENT)
    assert data.alignments == "transcripts, timed by forced alignment"
    train, errors_ms = data.sets["train"], []
    for key, runs in zip(train.keys, train.labels["labels"].utterances, strict=True):
        rows = truth[int(key[-3:])]
        assert [train.labels["labels"].names[label] for label in runs.ids] == [phone for *_, phone in rows]
        errors_ms += [10 * end + 7.5 - row[0] / 16 for end, row in zip(runs.ends, rows[1:], strict=False)]
    assert np.mean(np.abs(errors_ms)) < 25  # one window
    assert all(check_experiment(settings).values())
