"""A caller's arrays are checked and turned into a stream of features and a stream of labels."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from senone.core.errors import Faults, SenoneError, first_few
from senone.reader.feature_source import ArrayFeatures
from senone.reader.label_index import MAX_LABELS, LabelIndex, Runs, numbered


def array_streams(
    features: Sequence[ArrayLike],
    labels: Sequence[ArrayLike],
    names: Sequence[str] | None,
    keys: Sequence[str] | None,
) -> tuple[ArrayFeatures, LabelIndex]:
    """Check the arguments of `Dataset.from_arrays`, and report all the faulty arrays together."""
    if getattr(features, "ndim", None) == 2:
        raise SenoneError("features is one [frames, dim] array; give a list with one for each utterance")
    features, labels = _listed("features", features), _listed("labels", labels)
    if not features:
        raise SenoneError("features is empty; give a [frames, dim] array for each utterance")
    keys = [f"utterance-{i}" for i in range(len(features))] if keys is None else _distinct("keys", keys)
    names = None if names is None else _distinct("names", names)
    for what, items in (("labels", labels), ("keys", keys)):
        if len(items) != len(features):
            raise SenoneError(f"features has {len(features)} utterances, but {what} has {len(items)}")

    arrays: list[NDArray[np.float32]] = []
    ids = []
    with Faults() as faults:
        for index, (frames, classes) in enumerate(zip(features, labels, strict=True)):
            with faults.caught():
                arrays.append(
                    checked_frames(f"features[{index}]", frames, arrays[0].shape[1] if arrays else None)
                )
            with faults.caught():
                ids.append(_ids(f"labels[{index}]", classes, names))
    is_timed = list(map(len, ids)) == list(map(len, arrays))
    runs = [_runs_of_frames(each) if is_timed else Runs(each, None) for each in ids]
    classes_named = numbered(1 + max(each.max() for each in ids)) if names is None else tuple(names)
    return ArrayFeatures(arrays, keys), LabelIndex(classes_named, runs)


def _listed(what: str, items: Iterable[ArrayLike]) -> list[ArrayLike]:
    if not isinstance(items, Iterable) or isinstance(items, Mapping | str):
        raise SenoneError(
            f"{what} must be a list with an array for each utterance, not {type(items).__name__}"
        )
    return list(items)


def _distinct(what: str, items: Sequence[str]) -> list[str]:
    words = list(map(str, items))
    if repeated := [word for word, count in Counter(words).items() if count > 1]:
        raise SenoneError(f"{what} has these more than once: {first_few(repeated)}")
    return words


def _array(place: str, values: ArrayLike) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError:
        raise SenoneError(f"{place} is no array: its rows differ in length") from None


def checked_frames(place: str, values: ArrayLike, width: int | None = None) -> NDArray[np.float32]:
    array = _array(place, values)
    if array.ndim != 2 or not array.size:
        raise SenoneError(f"{place} has the shape {array.shape}, but must be [frames, dim] and not empty")
    if not np.can_cast(array.dtype, np.float32, "same_kind"):
        raise SenoneError(f"{place} holds {array.dtype} values, not real numbers")
    if width not in (None, array.shape[1]):
        raise SenoneError(
            f"{place} has {array.shape[1]} values in a frame, but those before it have {width}; "
            "each array is [frames, dim]"
        )
    with np.errstate(over="ignore"):
        frames = array.astype(np.float32, copy=False)
    if len(bad := np.flatnonzero(~np.isfinite(frames).all(axis=1))):
        raise SenoneError(f"{place} has a NaN or an infinity in frame {bad[0]}")
    return frames


def _ids(place: str, values: ArrayLike, names: Sequence[str] | None) -> NDArray[np.int32]:
    ids = _array(place, values)
    if ids.ndim != 1 or not ids.size:
        raise SenoneError(f"{place} has the shape {ids.shape}, but must be a row of one or more class ids")
    if ids.dtype.kind not in "iu":
        raise SenoneError(f"{place} holds {ids.dtype} values, but class ids are integers")
    if ids.min() < 0:
        raise SenoneError(f"{place} has the negative id {ids.min()}; ids count from 0, with no padding")
    if names is not None and ids.max() >= len(names):
        raise SenoneError(f"{place} has the id {ids.max()}, but there are only {len(names)} names")
    if ids.max() >= MAX_LABELS:
        raise SenoneError(f"{place} has the id {ids.max()}, but the limit is {MAX_LABELS:,} classes")
    return ids.astype(np.int32)


def _runs_of_frames(ids: NDArray[np.int32]) -> Runs:
    lasts = np.flatnonzero(np.diff(ids, append=-1))
    return Runs(ids[lasts], (lasts + 1).astype(np.int32))
