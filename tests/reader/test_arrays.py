"""Sets made from arrays in memory, and fitted to a recipe's reader block."""

import numpy as np
import pytest

from senone.core.errors import SenoneError
from senone.reader.dataset import Dataset
from senone.reader.fitting import fitted_to
from senone.reader.reader import Reader
from senone.reader.settings import FeatureStream, FittedDim, LabelStream, ReaderSettings

X = [np.arange(8.0).reshape(4, 2), np.arange(10.0, 16).reshape(3, 2)]
Y = [[0, 0, 2, 1], [1, 1, 1]]


def block(ctc=False, **features):
    streams = {"features": FeatureStream(**features), "labels": LabelStream(phone_boundaries=ctc)}
    return ReaderSettings(streams, randomize="none", frame_mode=not ctc)


def test_the_reader_gives_the_arrays_back_with_the_recipes_context():
    reader = block(dim=FittedDim(usual=7, else_frames=3))
    [data] = fitted_to(reader, [Dataset.from_arrays(X, Y)])
    [minibatch] = Reader(reader, data).minibatches(7)
    padded = [np.pad(x, [(1, 1), (0, 0)], "edge") for x in X]
    spliced = np.concatenate([np.hstack([x[:-2], x[1:-1], x[2:]]) for x in padded])
    np.testing.assert_array_equal(minibatch.streams["features"][0], spliced)
    np.testing.assert_array_equal(minibatch.streams["labels"][0], np.concatenate(Y))
    assert fitted_to(reader, [data])[0] is data


@pytest.mark.parametrize(("labels", "transcripts"), [(Y, [[0, 2, 1], [1]]), ([[2, 2], [0]], [[2, 2], [0]])])
def test_ctc_gets_transcripts_and_one_blank_after_the_last_class_of_any_set(labels, transcripts):
    sets = fitted_to(block(ctc=True), [Dataset.from_arrays(X, labels), Dataset.from_arrays(X, [[3], [0]])])
    assert [each.labels["labels"].names for each in sets] == [("0", "1", "2", "3", "_")] * 2
    assert [runs.ids.tolist() for runs in sets[0].labels["labels"].utterances] == transcripts
    assert fitted_to(block(ctc=True), sets)[0] is sets[0]


def test_sets_that_order_their_names_differently_keep_their_meaning():
    sets = [Dataset.from_arrays(X, Y, names=names) for names in (["a", "b", "c"], ["c", "d", "a"])]
    dev = fitted_to(block(), sets)[1].labels["labels"]
    assert dev.names == ("a", "b", "c", "d")
    assert [dev.names[i] for i in dev.utterances[0].ids] == ["c", "a", "d"]


def test_a_frame_recipe_refuses_labels_of_another_length():
    with pytest.raises(SenoneError, match="a label for each frame, but two has 3 frames and 2 labels"):
        fitted_to(block(), [Dataset.from_arrays(X, [Y[0], [1, 1]], keys=["one", "two"])])


@pytest.mark.parametrize(
    ("features", "labels", "keywords", "message"),
    [
        ([], [], {}, "features is empty"),
        (X[0], Y[0], {}, "give a list"),
        (X, Y[:1], {}, "2 utterances, but labels has 1"),
        ([X[0], X[1] * [1, np.nan]], Y, {}, r"features\[1\] has a NaN"),
        ([X[0], X[1].T], Y, {}, r"features\[1\] has 3 values in a frame, but those before it have 2"),
        ([X[0], X[1][:0]], Y, {}, r"features\[1\] has the shape \(0, 2\)"),
        (X, [Y[0], [1, -1, 1]], {}, r"labels\[1\] has the negative id -1"),
        (X, [Y[0], [1.0, 1, 1]], {}, r"labels\[1\] holds float64"),
        (X, [Y[0], []], {}, r"labels\[1\] has the shape \(0,\)"),
        (X, Y, {"names": "ab"}, "the id 2, but there are only 2 names"),
        (X, Y, {"keys": ["a", "a"]}, "keys has these more than once: a"),
    ],
)
def test_faulty_arrays_are_named(features, labels, keywords, message):
    with pytest.raises(SenoneError, match=message):
        Dataset.from_arrays(features, labels, **keywords)
