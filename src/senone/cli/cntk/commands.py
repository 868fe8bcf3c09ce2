"""An experiment's `command=a:b` becomes the jobs of `senone train`, `eval`, `cv` and `write`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from senone.cli.cntk.keys import UNSUPPORTED_IN_COMMAND, UNSUPPORTED_IN_EVAL, UNSUPPORTED_IN_WRITE
from senone.cli.cntk.network_block import network_settings
from senone.cli.cntk.reader_block import reader_settings
from senone.cli.cntk.sgd_block import sgd_settings
from senone.cli.cntk.translator import Translator, located
from senone.core.errors import SenoneError
from senone.core.plain import folded, folded_keys, from_plain, merged, to_plain
from senone.core.schedule import Schedule
from senone.formats.cntk_config import Block, Entry
from senone.pipeline.actions.settings import CvJob, EvalJob, WriteJob, WriterStream
from senone.pipeline.recipe.overrides import Plain
from senone.pipeline.settings import TrainJob
from senone.runtime.settings import Device, Precision
from senone.training.settings import FinalEpoch

MAX_ACTIONS = 100

_JOBS: dict[str, type[TrainJob | EvalJob]] = {
    **dict.fromkeys(("train", "trainrnn"), TrainJob),
    **dict.fromkeys(("eval", "test"), EvalJob),
    "cv": CvJob,
    "write": WriteJob,
}
_EVAL_MINIBATCH = 40_960
_NODES = {"hlast": "logits"}
_READER_KEYS_OF_ACTIONS = ("pathMap", "skipUnlabelled", "lengthTolerance")


@dataclass(frozen=True)
class Command:
    name: str
    action: str
    job: TrainJob | EvalJob
    model_path: Path
    gpu: int
    """The job takes this one of the machine's GPUs, if it runs on one."""
    minibatch_size: int
    """This is an evaluation's. Only the log shows it."""


def translate(translator: Translator, changes: Plain, node_map: Mapping[str, str]) -> list[Command]:
    """`changes` are laid over each job that has their keys; those under a command's name, over it alone."""
    root = translator.root
    listed = root.find("command")
    names = listed.items if listed else ["train"]
    place = listed.place if listed else root.place
    blocks = []
    for name in names:
        if not (entry := root.find(name)):
            known = ", ".join(each.name for each in root.entries.values() if each.blocks) or "none"
            raise place.error(f"there is no block {name} to run; command=NAME chooses among these: {known}")
        blocks.append(entry.block)
    actions = [(block, action) for block in blocks for action in _actions(block)]
    if not 1 <= len(actions) <= MAX_ACTIONS:
        raise place.error(f"command lists from 1 to {MAX_ACTIONS} actions, as in command=train:test")
    taken = {folded(name) for name in names} | {key for _, action in actions for key in _keys(action)}
    for key in changes:
        if folded(key) not in taken:
            raise SenoneError(f"{key} is neither a block in `command` nor a key of {', '.join(names)}")
    return [_command(translator, block, action, changes, node_map) for block, action in actions]


def _actions(block: Block) -> list[str]:
    if not (entry := block.find("action")):
        return ["train"]
    for action in entry.items or [""]:
        if action.lower() == "edit":
            raise entry.place.error(
                "action=edit runs MEL, which is not interpreted. For layer-wise pre-training, run only the "
                "last training, with command=NAME model=pretrain"
            )
        if action.lower() not in _JOBS:
            raise entry.place.error(
                f"action={action} is not supported; use train, trainRNN, eval, cv or write"
            )
    return entry.items


def _keys(action: str) -> set[str]:
    return folded_keys(_JOBS[action.lower()])


def _command(
    translator: Translator, block: Block, action: str, changes: Plain, node_map: Mapping[str, str]
) -> Command:
    kind = _JOBS[action.lower()]
    own: Plain = next((value for key, value in changes.items() if folded(key) == folded(block.name)), {})
    changes = merged({key: value for key, value in changes.items() if folded(key) in _keys(action)}, own)
    if {"out", "modelpath"} & set(map(folded, changes)):
        raise SenoneError(f"to move the model, write {block.name}=[modelPath=FILE]")
    translator.refuse(block, UNSUPPORTED_IN_COMMAND)
    model_path = translator.value(block.require("modelPath"), Path)
    device, gpu = _device(translator, block)
    plain: Plain = {"device": device.value, "precision": _precision(translator, block).value}
    minibatch_size = 0
    if kind is TrainJob:
        plain |= {"out": str(model_path.parent), **_training(translator, block, changes)}
    else:
        plain |= {"modelPath": str(model_path), **_action(translator, block, kind, node_map)}
        sizes = translator.find(block, "minibatchSize")
        minibatch_size = translator.value(sizes, Schedule[int]).at(0) if sizes else _EVAL_MINIBATCH
    with located(block.place, block.entries):
        job = from_plain(kind, merged(plain, changes))
        if isinstance(job, TrainJob):
            _check_outputs(job)
    return Command(block.name, action, job, model_path, gpu, minibatch_size)


def _device(translator: Translator, block: Block) -> tuple[Device, int]:
    """A GPU's number falls back on the CPU, so that a config runs wherever it is taken."""
    entry = translator.find(block, "deviceId")
    word = entry.text.lower() if entry else "auto"
    number = translator.value(entry, int) if entry and word not in ("auto", "cpu") else 0
    if chosen := translator.own("device"):
        return translator.value(chosen, Device), max(number, 0)
    return (Device.CPU, 0) if word == "cpu" or number < 0 else (Device.AUTO, number)


def _precision(translator: Translator, block: Block) -> Precision:
    entry = translator.find(block, "precision")
    return (
        translator.value(entry, Precision) if entry and entry.text.lower() != "float" else Precision.FLOAT32
    )


def _training(translator: Translator, block: Block, changes: Plain) -> Plain:
    reader = reader_settings(translator, block.require("reader").block)
    network = network_settings(translator, block, reader, changes)
    sgd_block = block.require("SGD").block
    sgd = sgd_settings(translator, sgd_block, reader)
    if any(sgd.dropout_rate.values) and not network.has_dropout:
        translator.ignore(sgd_block.find("dropoutRate"))
        sgd = replace(sgd, dropout_rate=Schedule((0.0,)))
    plain = {"reader": to_plain(reader), "SGD": to_plain(sgd), **network.settings}
    if seed := translator.own("seed"):
        plain["seed"] = translator.value(seed, int)
    if (validation := translator.find(block, "cvReader")) and validation.written != "":
        plain["cvReader"] = to_plain(reader_settings(translator, validation.block))
        plain["finalEpoch"] = FinalEpoch.LAST.value
    return plain


def _check_outputs(job: TrainJob) -> None:
    """Which streams are learnt, and how much each counts, belongs to the network and is not guessed."""
    streams = ", ".join(job.reader.streams)
    for name in job.outputs:
        if name not in job.reader.streams:
            raise SenoneError(
                f"the model learns a stream {name}, but the reader has {streams}; "
                f"add outputs.{name}=null, and outputs.NAME.weight=W for each stream to learn"
            )
    if not job.outputs and len(job.reader.label_streams) != 1:
        raise SenoneError(
            f"say which of {streams} are learnt: model=multi-task, model=autoencoder, "
            "or outputs.NAME.weight=W for each"
        )


def _action(translator: Translator, block: Block, kind: Any, node_map: Mapping[str, str]) -> Plain:
    translator.refuse(block, UNSUPPORTED_IN_WRITE if kind is WriteJob else UNSUPPORTED_IN_EVAL)
    reader = reader_settings(translator, block.require("reader").block)
    # An action covers its whole set in the model's own mode, so the other keys change nothing.
    kept = (*reader.streams, *_READER_KEYS_OF_ACTIONS)
    plain: Plain = {"reader": {key: value for key, value in to_plain(reader).items() if key in kept}}
    if kind is CvJob and (interval := translator.find(block, "crossValidationInterval")):
        plain["crossValidationInterval"] = interval.text
    if kind is WriteJob:
        plain |= _writing(translator, block, {**_NODES, **node_map})
    return plain


def _writing(translator: Translator, command: Block, node_map: Mapping[str, str]) -> Plain:
    writer = command.require("writer").block
    translator.refuse(writer, {"writerType": "HTKMLFWriter", "unittest": "false"})
    listed = translator.find(command, "outputNodeNames")
    names = listed.items if listed else [entry.name for entry in writer.entries.values() if entry.blocks]
    if not names:
        raise writer.place.error("writer needs a block for each node, with its scpFile")
    streams = {node_map.get(name.lower(), name): _written(translator, writer.require(name)) for name in names}
    return {"outputNodeNames": list(streams), "writer": to_plain(streams)}


def _written(translator: Translator, entry: Entry) -> WriterStream:
    entries = translator.entries(WriterStream, entry.block)
    if "scp_file" not in entries:
        raise entry.place.error(f"{entry.name} needs scpFile=..., the list of files to write")
    return translator.filled(WriterStream, entry.block, entries)
