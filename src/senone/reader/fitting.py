"""Sets that came from elsewhere are made to suit a recipe's reader block."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from senone.core.errors import SenoneError
from senone.reader.dataset import Dataset
from senone.reader.feature_index import context_of
from senone.reader.label_index import LabelIndex, label_names, numbered
from senone.reader.settings import LabelStream, ReaderSettings

_BLANK = "_"


def fitted_to(reader: ReaderSettings, datasets: Sequence[Dataset]) -> list[Dataset]:
    """Give the sets the block's contexts, one label list, and transcripts where it has `phoneBoundaries`.

    A set that suits already is given back as it is. Streams that the block does not name are left out.
    """
    names = {
        name: _common_names(name, stream, [each.labels[name] for each in datasets if name in each.labels])
        for name, stream in reader.label_streams.items()
    }
    return [_fitted(reader, dataset, names) for dataset in datasets]


def check_suits(reader: ReaderSettings, dataset: Dataset) -> None:
    """Refuse a set that lacks one of the block's streams, or the times that its frame labels need."""
    found = {**dataset.features, **dataset.labels}
    for name, stream in reader.streams.items():
        if name not in (dataset.labels if isinstance(stream, LabelStream) else dataset.features):
            raise SenoneError(f"the recipe reads a stream {name}, but the data have only {', '.join(found)}")
        if isinstance(stream, LabelStream) and not stream.phone_boundaries:
            each = zip(dataset.keys, dataset.lengths, dataset.labels[name].utterances, strict=True)
            for key, length, runs in each:
                if runs.ends is None and len(runs.ids) != length:
                    raise SenoneError(
                        f"this recipe needs a label for each frame, but {key} has {length} frames and "
                        f"{len(runs.ids)} {name}; a CTC recipe, such as timit/ctc, learns from transcripts"
                    )


def _fitted(reader: ReaderSettings, dataset: Dataset, names: dict[str, tuple[str, ...]]) -> Dataset:
    check_suits(reader, dataset)
    features, labels = {}, {}
    for name, stream in reader.feature_streams.items():
        source = dataset.features[name]
        context = context_of(name, stream, source.file_dim, source.origin)
        features[name] = source if context == source.context else replace(source, context=context)
    for name, label_stream in reader.label_streams.items():
        labels[name] = _relabelled(name, dataset.labels[name], names[name], label_stream.phone_boundaries)
    before, after = (
        [*map(id, (a | b).values())] for a, b in ((dataset.features, dataset.labels), (features, labels))
    )
    return dataset if before == after else replace(dataset, features=features, labels=labels)


def _common_names(name: str, stream: LabelStream, indices: list[LabelIndex]) -> tuple[str, ...]:
    """Take the block's own list if it has one, or else all the sets' names. Numbers give way to names."""
    if stream.label_mapping_file or (stream.label_dim and all(map(_is_numbered, indices))):
        return label_names(name, stream)
    named = [index for index in indices if not _is_numbered(index)] or indices
    names = tuple(dict.fromkeys(label for index in named for label in index.names))
    has_blank = _BLANK in names or any(index.phone_boundaries for index in indices)
    return (*names, _BLANK) if stream.phone_boundaries and not has_blank else names


def _is_numbered(index: LabelIndex) -> bool:
    return index.names == numbered(index.dim)


def _relabelled(stream: str, index: LabelIndex, names: tuple[str, ...], marked: bool) -> LabelIndex:
    if index.names == names and index.phone_boundaries == marked:
        return index
    if _is_numbered(index) and index.dim <= len(names):
        return LabelIndex(names, index.utterances, marked)
    ids = {label: place for place, label in enumerate(names)}
    if strangers := [label for label in index.names if label not in ids]:
        raise SenoneError(
            f"a set has the label {strangers[-1]}, which is not among the {len(names)} {stream}"
        )
    new_ids = np.array([ids[label] for label in index.names], np.int32)
    return LabelIndex(names, [runs._replace(ids=new_ids[runs.ids]) for runs in index.utterances], marked)
