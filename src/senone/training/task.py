"""What a network reads and learns: the settings, made definite by the data and checked against it."""

from dataclasses import dataclass, replace

from senone.core.errors import InputError, SenoneError
from senone.nets.settings import ModelSettings
from senone.reader.dataset import Dataset
from senone.reader.settings import ReaderSettings
from senone.reader.table import Contexts
from senone.training.settings import Augmentation, Criterion, Output, TrainingSettings


@dataclass(frozen=True)
class Stream:
    dim: int
    """With the context."""
    context: tuple[int, ...] = ()
    labels: tuple[str, ...] = ()
    """The label list, if this is a label stream."""


@dataclass(frozen=True)
class Task:
    """A stored model carries this, so it can be rebuilt without its data."""

    model: ModelSettings
    seed: int
    streams: dict[str, Stream]
    inputs: tuple[str, ...]
    outputs: dict[str, Output]
    reader: ReaderSettings
    """The block that the model was trained with, but with the validation set's files if there was one."""

    @property
    def first_output(self) -> str:
        """The output that is decoded, and whose error stands for the whole network's."""
        return next(iter(self.outputs))

    @property
    def contexts(self) -> Contexts:
        return {name: (s.context[0], s.context[1]) for name, s in self.streams.items() if not s.labels}

    @property
    def ctc_outputs(self) -> dict[str, Output]:
        return {name: output for name, output in self.outputs.items() if output.criterion is Criterion.CTC}


def define_task(settings: TrainingSettings, dataset: Dataset) -> Task:
    streams = streams_of(dataset)
    inputs, outputs = inputs_and_outputs(settings)
    for name, output in outputs.items():
        if output.criterion is Criterion.CTC:
            outputs[name] = _with_blank_id(name, output, streams[name].dim)
    if settings.augmentation:
        _check_augmentation(settings.augmentation, {name: streams[name] for name in inputs})
    dev = settings.cv_reader or settings.reader
    of_files = ("streams", "path_map", "skip_unlabelled", "length_tolerance")
    reader = replace(settings.reader, **{name: getattr(dev, name) for name in of_files})
    return Task(settings.model, settings.seed, streams, inputs, outputs, reader)


def streams_of(dataset: Dataset) -> dict[str, Stream]:
    return {
        **{name: Stream(index.dim, index.context) for name, index in dataset.features.items()},
        **{name: Stream(index.dim, labels=index.names) for name, index in dataset.labels.items()},
    }


def inputs_and_outputs(settings: TrainingSettings) -> tuple[tuple[str, ...], dict[str, Output]]:
    """The settings alone decide these, so their faults are found before any data is read."""
    features, labels = settings.reader.feature_streams, settings.reader.label_streams
    streams = [*features, *labels]
    for name in (*settings.inputs, *settings.outputs):
        if name not in streams:
            raise SenoneError(f"the network uses {name!r}, but the reader's streams are {', '.join(streams)}")
    outputs = settings.outputs or {name: Output() for name in labels if name not in settings.inputs}
    inputs = settings.inputs or tuple(name for name in features if name not in outputs)
    if not (inputs and outputs):
        raise SenoneError("training needs a stream to read and another to learn: see `inputs` and `outputs`")
    if unused := sorted(set(streams) - {*inputs, *outputs}):
        raise SenoneError(f"the network would not use reader.{unused[0]}: name it in `inputs` or `outputs`")
    outputs = {name: _with_criterion(name, output, settings.reader) for name, output in outputs.items()}
    _check_stride(settings.model.frame_stride, outputs)
    is_moved = settings.augmentation and settings.augmentation.speed_change
    if is_moved and any(output.delay_constraint >= 0 for output in outputs.values()):
        raise SenoneError("augmentation.speedChange moves labels in time, so delayConstraint must be -1")
    return inputs, outputs


def _with_criterion(name: str, output: Output, reader: ReaderSettings) -> Output:
    labels = reader.label_streams.get(name)
    if labels is None:
        criterion = Criterion.SQUARE_ERROR
    else:
        criterion = Criterion.CTC if labels.phone_boundaries else Criterion.CROSS_ENTROPY
    if output.criterion not in (None, criterion):
        raise SenoneError(
            f"outputs.{name}.criterion does not suit reader.{name}: CTC takes labels with "
            "phoneBoundaries=true, CrossEntropyWithSoftmax labels without, and SquareError features"
        )
    if criterion is not Criterion.CTC and output != Output(output.criterion, output.weight):
        raise SenoneError(f"outputs.{name} is not CTC, so it takes only the keys criterion and weight")
    if criterion is Criterion.CTC and not reader.whole_utterances:
        raise SenoneError("CTC needs whole utterances: set reader.truncated=false")
    return replace(output, criterion=criterion)


def _with_blank_id(name: str, output: Output, num_labels: int) -> Output:
    if not -num_labels <= output.blank_token_id < num_labels:
        raise SenoneError(
            f"outputs.{name}.blankTokenId is {output.blank_token_id}, of only {num_labels} labels"
        )
    return replace(output, blank_token_id=output.blank_token_id % num_labels)


def _check_stride(stride: int, outputs: dict[str, Output]) -> None:
    """Frame labels may be sampled to help CTC, but not where they are the result."""
    for place, (name, output) in enumerate(outputs.items()):
        helps = place and output.criterion is Criterion.CROSS_ENTROPY
        if stride > 1 and output.criterion is not Criterion.CTC and not helps:
            raise SenoneError(
                f"model.frameStride above 1 suits only CTC, but {name} has a target for each frame; "
                "set model.frameStride=1"
            )


def _check_augmentation(settings: Augmentation, inputs: dict[str, Stream]) -> None:
    for name, stream in inputs.items():
        if not stream.labels and stream.dim % (settings.bands or 1):
            raise SenoneError(
                f"augmentation.bands is {settings.bands}, which does not divide the {stream.dim} values of "
                f"{name}; set it to the number of filter-bank channels"
            )


def check_streams(task: Task, dataset: Dataset, needed: tuple[str, ...]) -> None:
    """Refuse data other than the training set's kind."""
    found = streams_of(dataset)
    for name in needed:
        ours, theirs = task.streams[name], found.get(name)
        if theirs is None:
            raise SenoneError(f"the network needs a stream named {name}; the reader has {', '.join(found)}")
        if theirs.labels != ours.labels:
            raise SenoneError(f"the label list of the stream {name} is not the one that the network is for")
        if theirs != ours:
            raise InputError(
                dataset.features[name].origin,
                f"gives {theirs.dim} values with the context {theirs.context}, "
                f"but the network is for {ours.dim} with the context {ours.context}",
            )
