"""A task says what a network reads and learns. It is the settings, completed by the data."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from senone.core.errors import InputError, SenoneError
from senone.criteria.criterion import Criterion, OutputStream
from senone.nets.settings import ModelSettings
from senone.reader.dataset import Dataset
from senone.reader.settings import ReaderSettings
from senone.reader.table import Contexts
from senone.training.settings import Augmentation, TrainingSettings, dotted


@dataclass(frozen=True)
class Stream:
    dim: int
    """This is the width with the context."""
    context: tuple[int, ...] = ()
    labels: tuple[str, ...] = ()
    """This is the label list, if this is a label stream."""


@dataclass(frozen=True)
class Task:
    """A stored model carries this, so it can be rebuilt without its data."""

    model: ModelSettings
    seed: int
    streams: dict[str, Stream]
    inputs: tuple[str, ...]
    outputs: dict[str, Criterion]
    reader: ReaderSettings
    """This is the block that the model was trained with, but with the validation set's files if there was
    one."""

    @property
    def first_output(self) -> str:
        """This is the output that is decoded, and whose error stands for the whole network's."""
        return next(iter(self.outputs))

    @property
    def contexts(self) -> Contexts:
        return {name: (s.context[0], s.context[1]) for name, s in self.streams.items() if not s.labels}

    @property
    def user_paths(self) -> list[str]:
        """These dotted paths name the user's own model and criteria."""
        return dotted(self.model.type, *(each.criterion for each in self.outputs.values()))

    @property
    def network_paths(self) -> list[str]:
        """Building the network imports only these of `user_paths`, and so does recognition."""
        return dotted(
            self.model.type, *(each.criterion for each in self.outputs.values() if each.has_user_head)
        )


def define_task(settings: TrainingSettings, dataset: Dataset) -> Task:
    streams = streams_of(dataset)
    inputs, outputs = inputs_and_outputs(settings)
    for stream in _output_streams(settings, outputs):
        outputs[stream.name] = outputs[stream.name].fitted(stream, streams[stream.name].dim)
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


def inputs_and_outputs(settings: TrainingSettings) -> tuple[tuple[str, ...], dict[str, Criterion]]:
    """The settings alone decide these, so their faults are found before any data is read."""
    features, labels = settings.reader.feature_streams, settings.reader.label_streams
    streams = [*features, *labels]
    for name in (*settings.inputs, *settings.outputs):
        if name not in streams:
            raise SenoneError(f"the network uses {name!r}, but the reader's streams are {', '.join(streams)}")
    outputs = settings.outputs or {name: Criterion() for name in labels if name not in settings.inputs}
    inputs = settings.inputs or tuple(name for name in features if name not in outputs)
    if not (inputs and outputs):
        raise SenoneError("training needs a stream to read and another to learn: see `inputs` and `outputs`")
    if unused := sorted(set(streams) - {*inputs, *outputs}):
        raise SenoneError(f"the network would not use reader.{unused[0]}: name it in `inputs` or `outputs`")
    return inputs, {
        each.name: outputs[each.name].for_stream(each) for each in _output_streams(settings, outputs)
    }


def _output_streams(settings: TrainingSettings, names: Iterable[str]) -> list[OutputStream]:
    is_moved = bool(settings.augmentation and settings.augmentation.speed_change)
    return [
        OutputStream(name, settings.reader, settings.model.frame_stride, place == 0, is_moved)
        for place, name in enumerate(names)
    ]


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
