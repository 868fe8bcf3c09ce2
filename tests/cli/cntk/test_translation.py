import pytest
import yaml

from senone.core.plain import flattened
from tests.support.commands import fails, senone

SEQUENCES = ("frameMode=false", "nbruttsineachrecurrentiter=4")
NDL = "fit=[NDLNetworkBuilder=[networkDescription=net.ndl]]"
REGIONS = "reader=[Regions=[mlfFile=r.mlf;labelDim=8]]"
ONE_BIT = "fit=[SGD=[parallelTrain=[parallelizationMethod=DataParallelSGD;dataParallelSGD=[gradientBits=1]]]]"


@pytest.fixture
def printed(capsys):
    def printed(*arguments):
        senone(*arguments, "--print-config")
        return flattened(yaml.safe_load(capsys.readouterr().out))

    return printed


def test_the_settings_are_the_recipe_s_and_their_yaml_is_a_recipe(
    cntk, in_hydra, home, tmp_path, capsys, printed
):
    expected = printed(*in_hydra, f"out={home}/exp")
    senone(*cntk, "--print-config")
    text, remarks = capsys.readouterr()
    assert flattened(yaml.safe_load(text)) | {"recipe": "timit/dnn"} == expected
    assert remarks == "Ignored, as they cannot change the result: traceLevel\n"
    (tmp_path / "moved.yaml").write_text(text)
    assert printed("train", f"recipe={tmp_path}/moved.yaml") == expected | {"recipe": "moved"}
    assert not (home / "exp").exists()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["fit=[sgd=[MAXEPOCHS=7]]", "deviceId=-1"], {"SGD.maxEpochs": 7, "device": "cpu"}),
        (["SGD.maxEpochs=7", "fit.SGD.weightDecay=0"], {"SGD.maxEpochs": 7}),
        (["fit=[SGD=[learningRatesPerMB=1:2:]]"], {"SGD.learningRatesPerMB": "1.0:2.0"}),
        (["reader=[labels=[scpFile=a.scp]]"], {"reader.labels.labelDim": 5}),
        (["seed=3"], {"seed": 3, "reader.randomizationSeed": 3}),
        (["seed=3", "ExpDir=/run$seed$"], {"seed": 0, "out": "/run3"}),
        (["weightDecay=0.5", "L2RegWeight=$weightDecay$"], {"SGD.L2RegWeight": 0.5, "SGD.weightDecay": 0}),
        (["Root=E:\\a", "pathMap=e:\\A=/b"], {"out": "/b/exp", "reader.pathMap": ["e:/A=/b"]}),
        (["currentDirectory=/", "Root=b"], {"reader.features.scpFile": "/b/train.scp"}),
        ([*SEQUENCES, "truncated=true"], {"reader.truncated": True, "SGD.truncated": None}),
        ([*SEQUENCES, "reader=[Truncated=true]"], {"reader.truncated": True, "SGD.truncated": False}),
        (["dropoutRate=0.5"], {"SGD.dropoutRate": "0.0"}),
        (["dropoutRate=0.5", "addDropoutNodes=true"], {"SGD.dropoutRate": "0.5"}),
        (
            [
                "layerTypes=RectifiedLinear*2",
                "uniformInit=f",
                "fit=[SimpleNetworkBuilder=[applyMeanVarNorm=default]]",
            ],
            {"model.activation": "relu", "model.init": "gaussian", "model.applyMeanVarNorm": False},
        ),
        (
            ["fit=[SGD=[AutoAdjust=[autoAdjustLR=after]]]"],
            {"SGD.AutoAdjust.autoAdjustLR": "AdjustAfterEpoch"},
        ),
        (
            [
                "fit=[SGD=[minibatchSize=8:16;AutoAdjust=[autoAdjustMinibatch=true]]]",
                ONE_BIT,
                "parallelTrain=false",
            ],
            {"SGD.AutoAdjust.autoAdjustMinibatch": False},
        ),
        (
            [NDL, "reader=[frameMode=false]", "model=lstmp", "model.projection=9"],
            {"model.type": "lstm", "model.projection": 9},
        ),
        (
            [NDL, REGIONS, "model=multi-task"],
            {"outputs.Regions.weight": 0.2, "model.layerSizes": "512:256:512"},
        ),
        (
            ["reader=[randomize=99]", "fit=[cvReader=[readerType=HTKMLFReader;features=[scpFile=/d.scp]]]"],
            {"cvReader.features.scpFile": "/d.scp", "cvReader.randomize": "auto", "finalEpoch": "last"},
        ),
        (
            [
                "model=lstm",
                "fit=[reader=[randomize=false;deserializers=("
                "[type=HTKFeatureDeserializer;module=HTKDeserializers;input=[x=[dim=4;scpFile=/x]]]:"
                "[type=HTKMLFDeserializer;input=[y=[dim=5;mlfFile=/y;phoneBoundaries=true]]])]]",
            ],
            {"reader.readerType": "HTKDeserializers", "reader.frameMode": False, "reader.y.labelDim": 5},
        ),
    ],
)
def test_keys_keep_cntk_s_meaning(cntk, printed, arguments, expected):
    settings = printed(*cntk, *arguments)
    assert {key: settings[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("maxEpochs = 2", "maxEpochs = 2; gaussianNoiseInjectStd = 0.1", 24, "would change the result"),
        ("maxEpochs = 2", "maxEpochs = 2; dropoutRat = 0.1", 24, "did you mean dropoutRate?"),
        ("maxEpochs = 2", "maxEpochs = 0", 24, "must be at least 1"),
        ("maxEpochs = 2", "maxEpochs = two", 24, "not a whole number"),
        ("maxEpochs = 2", "maxEpochs = $Epochs$", 24, "$Epochs$ is not defined"),
        ("maxEpochs = 2", "", 21, "SGD needs maxEpochs"),
        ("precision = float", "precision = double", 2, "'double' is not one of"),
        ("precision = float", "truncated = true", 2, "needs frameMode=false"),
        ("precision = float", "model = os.system", 2, "there is no model"),
        ("HTKMLFReader", "UCIFastReader", 7, "HTKMLFReader"),
        ("12:8*2:5", "12:8*2:6", 15, "give 12 and 5"),
        ("needPrior = true", "layerTypes = Sigmoid:Tanh", 19, "not supported"),
        ("needPrior = true", "rnnType = LSTM", 19, "model=NAME"),
        ("SimpleNetworkBuilder", "NDLNetworkBuilder", 14, "NDL are not interpreted"),
        ("SimpleNetworkBuilder", "BrainScriptNetworkBuilder", 14, "lstmp, multi-input"),
        ("action = train", "action = edit", 13, "MEL"),
        ("action = train", "action = adapt", 13, "not supported"),
        ("command = fit", "command = fit:tset", 1, "fit, score"),
        ("$Root$\\train.scp", "F:\\train.scp", 9, "pathMap=F:="),
        ("scpFile = $Root$\\train.scp", "scpFile =", 9, "scpFile has no value"),
    ],
)
def test_faults_name_file_and_line(home, tmp_path, capsys, old, new, line, cause):
    (tmp_path / "bad.cntk").write_text((home / "job.cntk").read_text().replace(old, new))
    message = fails(capsys, "cntk", f"configFile={tmp_path}/bad.cntk", "Root=.", f"ExpDir={tmp_path}/exp")
    assert f"bad.cntk:{line}: " in message
    assert cause in message
    assert not (tmp_path / "exp").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([ONE_BIT], "command line: gradientBits would change the result"),
        (["fti=[SGD=[maxEpochs=1]]"], "fti is not a key"),
        (["trunacted=true"], "did you mean truncated?"),
        (["SDG.maxEpochs=1"], "SDG is neither"),
        ([NDL, REGIONS, "model=dnn"], "say which of"),
        ([NDL, "model=autoencoder"], "learns a stream featOut"),
        (["command=fit:score", "score=[epochSize=100]"], "epochSize would change the result"),
    ],
)
def test_faulty_arguments_stop_everything_before_it_starts(cntk, home, capsys, arguments, cause):
    assert cause in fails(capsys, *cntk, *arguments)
    assert not (home / "exp").exists()


def test_a_key_that_an_inner_one_hides_is_named(cntk, capsys):
    senone(*cntk, "maxEpochs=9", "--print-config")
    settings, remarks = capsys.readouterr()
    assert "maxEpochs: 2" in settings
    assert "maxEpochs (command line)" in remarks
