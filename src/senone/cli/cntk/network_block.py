"""The network is what `SimpleNetworkBuilder` describes, or the built-in model that the user names."""

from typing import NamedTuple

from senone.cli.cntk.keys import UNSUPPORTED_IN_BUILDER
from senone.cli.cntk.translator import Translator, located
from senone.core.plain import folded, to_plain
from senone.core.schedule import Schedule
from senone.formats.cntk_config import Block, Entry
from senone.nets.encoders.dnn import DnnSettings
from senone.nets.settings import Activation, Init
from senone.pipeline.recipe.catalogue import group_choices
from senone.pipeline.recipe.composition import composed
from senone.pipeline.recipe.overrides import Plain
from senone.reader.settings import ReaderSettings

_CODE_BUILDERS = {
    "NDLNetworkBuilder": "NDL",
    "BrainScriptNetworkBuilder": "BrainScript",
    "ExperimentalNetworkBuilder": "BrainScript",
}
_RECIPE_MODELS = ("multi-input", "multi-task", "autoencoder", "pretrain")
_NETWORK_KEYS = ("model", "inputs", "outputs", "pretraining")
_ACTIVATIONS = {"sigmoid": Activation.SIGMOID, "tanh": Activation.TANH, "rectifiedlinear": Activation.RELU}
_EVAL_CRITERIA = ("classificationerror", "errorprediction", "crossentropywithsoftmax")


class Network(NamedTuple):
    settings: Plain
    """This has `model`, and whichever of `inputs`, `outputs` and `pretraining` go with it."""
    has_dropout: bool = True


def built_in_models() -> list[str]:
    return [*group_choices("model"), *_RECIPE_MODELS]


def network_settings(
    translator: Translator, command: Block, reader: ReaderSettings, changes: Plain
) -> Network:
    """`changes` are those of the command line's dotted keys. Only they can name a module to import."""
    coded = [(entry, language) for key, language in _CODE_BUILDERS.items() if (entry := command.find(key))]
    simple = command.find("SimpleNetworkBuilder")
    model_changes = {key: value for key, value in changes.items() if folded(key) == "model"}
    typed = any("type" in map(folded, block) for block in model_changes.values())
    if (choice := translator.own("model") or translator.own("recipe")) or typed:
        translator.ignore(simple)
        return _built_in(choice, model_changes, reader)
    advice = f"add model=NAME to the command line, with one of {', '.join(built_in_models())}"
    for entry, language in coded:
        raise entry.place.error(
            f"networks written in {language} are not interpreted. To train a built-in model with this "
            f"file's reader and SGD blocks, {advice}"
        )
    if not simple:
        raise command.place.error(f"{command.name} has no SimpleNetworkBuilder; {advice}")
    return _simple_network(translator, simple.block, reader)


def _built_in(choice: Entry | None, changes: Plain, reader: ReaderSettings) -> Network:
    name = choice.text.lower().removeprefix("timit/") if choice else "dnn"
    if choice and name not in built_in_models():
        raise choice.place.error(
            f"there is no model {choice.text!r}; choose from {', '.join(built_in_models())}"
        )
    recipe = composed({"recipe": f"timit/{name}"} if name in _RECIPE_MODELS else {"model": name}, changes)
    settings = {key: recipe[key] for key in _NETWORK_KEYS if key in recipe}
    streams = {folded(stream): stream for stream in reader.streams}
    outputs = settings.get("outputs", {})
    return Network(settings | {"outputs": {streams.get(folded(key), key): outputs[key] for key in outputs}})


def _simple_network(translator: Translator, block: Block, reader: ReaderSettings) -> Network:
    advice = f"; the built-in models, for model=NAME, are {', '.join(built_in_models())}"
    translator.refuse(block, UNSUPPORTED_IN_BUILDER, advice)
    criterion = translator.find(block, "evalCriterion")
    if criterion and criterion.text.lower() not in _EVAL_CRITERIA:
        raise criterion.place.error(
            f"evalCriterion={criterion.text} is not supported; use ClassificationError"
        )
    translator.get(block, "needPrior", False)  # the prior is always kept

    listed = block.require("layerSizes")
    sizes = translator.value(listed, Schedule[int]).values
    _check_ends(listed, sizes, reader)
    keys = {"layerSizes": listed, "initValueScale": translator.find(block, "initValueScale") or listed}
    with located(block.place, keys):
        model = DnnSettings(
            layer_sizes=Schedule(sizes[1:-1]),
            activation=_activation(translator.find(block, "layerTypes"), len(sizes) - 2),
            init=Init.UNIFORM if translator.get(block, "uniformInit", True) else Init.GAUSSIAN,
            init_value_scale=translator.get(block, "initValueScale", 1.0),
            apply_mean_var_norm=translator.get(block, "applyMeanVarNorm", False),
        )
    return Network({"model": to_plain(model)}, translator.get(block, "addDropoutNodes", False))


def _check_ends(entry: Entry, sizes: tuple[int, ...], reader: ReaderSettings) -> None:
    if len(sizes) < 3:
        raise entry.place.error("layerSizes lists the input, at least one hidden layer, and the output")
    if (len(reader.feature_streams), len(reader.label_streams)) != (1, 1):
        raise entry.place.error(
            "SimpleNetworkBuilder takes one stream of features and one of labels, "
            f"not {', '.join(reader.streams)}"
        )
    (features,), (labels,) = reader.feature_streams.values(), reader.label_streams.values()
    if labels.phone_boundaries:
        raise entry.place.error("SimpleNetworkBuilder has no CTC, which phoneBoundaries=true is for")
    ends = (
        isinstance(features.dim, int) and features.dim * (sum(features.written_context()) + 1),
        labels.label_dim,
    )
    if (sizes[0], sizes[-1]) != ends:
        raise entry.place.error(
            f"layerSizes goes from {sizes[0]} to {sizes[-1]}, but the reader's dim and labelDim "
            f"give {ends[0] or 'nothing'} and {ends[1] or 'nothing'}"
        )


def _activation(entry: Entry | None, hidden_layers: int) -> Activation:
    if not entry:
        return Activation.SIGMOID
    names: list[str] = []
    for item in entry.items:
        name, _, times = item.lower().partition("*")
        names += [name.strip()] * min(int(times) if times.strip().isdecimal() else 1, hidden_layers)
    kinds = set(names[:hidden_layers])
    if len(kinds) != 1 or not kinds <= _ACTIVATIONS.keys():
        raise entry.place.error(
            f"layerTypes={entry.text} is not supported: "
            "all hidden layers are Sigmoid, Tanh or RectifiedLinear alike"
        )
    return _ACTIVATIONS[kinds.pop()]
