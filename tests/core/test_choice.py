import pickle
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from senone.core.errors import SenoneError
from senone.core.plain import from_plain, to_plain, without_defaults
from senone.corpora.settings import CorpusName, CorpusSettings
from senone.features.atr_front_end import AtrFrontEnd
from senone.features.front_end import FrontEnd
from senone.features.htk_front_end import HtkFrontEnd
from senone.nets.encoders.lstm import LstmSettings
from senone.nets.settings import ModelSettings


@pytest.mark.parametrize(
    ("base", "settings"),
    [
        (ModelSettings, LstmSettings(peepholes=True)),
        (ModelSettings, ModelSettings(type="my.Encoder", options={"width": 3})),
        (CorpusSettings, CorpusSettings(CorpusName.TIMIT, Path("/data"), include_sa=True)),
        (FrontEnd, AtrFrontEnd(320)),
        (FrontEnd, HtkFrontEnd("FBANK")),
    ],
)
def test_a_variant_survives_storing_and_copying(base, settings):
    assert (
        from_plain(base, to_plain(settings))
        == pickle.loads(pickle.dumps(settings))
        == replace(settings)
        == settings
    )


def test_other_variants_keys_are_dropped_at_their_defaults():
    stored = {"Type": "DNN", "peepholes": "false", "projection": None, "bandFilters": "32", "options": {}}
    assert set(to_plain(from_plain(ModelSettings, stored))) == {
        *("type", "layerSizes", "activation", "outputBias", "init"),
        *("initValueScale", "applyMeanVarNorm", "frameStride"),
    }
    assert from_plain(CorpusSettings, {"root": None, "mlf": [], "speakerFolders": False}) == CorpusSettings()


@pytest.mark.parametrize(
    ("base", "block", "message"),
    [
        (
            ModelSettings,
            {"Peepholes": "t"},
            "model.peepholes does not apply to model.type=dnn; it is for lstm",
        ),
        (CorpusSettings, {"speakerFolders": True}, "speakerFolders does not apply to corpus.name=sample"),
        (CorpusSettings, {"name": "wsj"}, "'wsj' is not one of sample, timit, atr503, folder"),
        (
            FrontEnd,
            {"TARGETKIND": "FBANK", "hopSamples": 160},
            "hopSamples does not apply to features.type=htk",
        ),
    ],
)
def test_what_does_not_apply_is_named(base, block, message):
    with pytest.raises(SenoneError, match=message):
        from_plain(base, block)


def test_what_names_a_folder_has_no_trace_of_the_variants():
    blocks = (ModelSettings(), LstmSettings(), AtrFrontEnd(), AtrFrontEnd(320), HtkFrontEnd())
    expected = ["ModelSettings", {"type": "lstm"}, "AtrFrontEnd", {"hopSamples": 320}, "HtkFrontEnd"]
    assert list(map(without_defaults, blocks)) == expected


def test_a_module_lacks_only_the_keys_of_encoders():
    foreign = ModelSettings.foreign_keys("my.Encoder")
    assert {"layersizes", "peepholes", "bands"} <= foreign and not {"options", "framestride"} & foreign


def test_a_class_outside_the_table_is_not_taken_for_the_default():
    @dataclass(frozen=True)
    class Forgotten(ModelSettings): ...

    with pytest.raises(TypeError, match="not in the table"):
        Forgotten()


def test_no_variant_loads_jax():
    program = (
        "import sys; from senone.pipeline.settings import CorpusSettings, FrontEnd;"
        "from senone.nets.settings import ModelSettings;"
        "[base.foreign_keys('') for base in (CorpusSettings, FrontEnd, ModelSettings)];"
        "assert 'senone.nets.encoders.lstm' in sys.modules and 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
