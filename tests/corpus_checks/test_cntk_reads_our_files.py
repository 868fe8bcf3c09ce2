"""Real CNTK 2.7 gets the values that we do from the features, lists and MLFs of `senone run`."""

import json

import numpy as np
import pytest

from senone.cli.jobs import read_job
from senone.core.progress import SILENT
from senone.corpora.load import load_corpus
from senone.pipeline.settings import NetworkExperiment
from senone.pipeline.stages.data import prepare
from senone.pipeline.stages.files import cached_files
from senone.reader.reader import Reader


def described(reader, files):
    """The streams, for read_files.py."""
    streams = {}
    for name, source in reader.dataset.features.items():
        streams[name] = {
            "scp": files[f"{name}.scpFile"],
            "file_dim": source.file_dim,
            "context": source.context,
        }
    for name, labels in reader.dataset.labels.items():
        streams[name] = {
            "mlf": files[f"{name}.mlfFile"],
            "list": files[f"{name}.labelMappingFile"],
            "boundaries": labels.phone_boundaries,
        }
    dims = reader.dataset.dims
    return json.dumps({name: {**stream, "dim": dims[name]} for name, stream in streams.items()}, default=str)


@pytest.mark.parametrize(
    "recipe", ["timit/multi-input", "timit/multi-task", "timit/ctc", "atr/ctc", "atr/ctc-published"]
)
def test_every_frame_of_every_set_is_the_same(real_cntk, on_timit_sample, tmp_path, recipe):
    job = read_job(NetworkExperiment, on_timit_sample(recipe))
    sets = prepare(load_corpus(job.corpus), job, SILENT).sets
    assert list(sets) == ["train", "dev", "test"]
    for split, files in cached_files(sets).items():
        reader = Reader(job.block(split), sets[split])
        real_cntk("read_files.py", described(reader, files), tmp_path / f"{split}.npz")
        theirs = dict(np.load(tmp_path / f"{split}.npz"))
        np.testing.assert_array_equal(theirs.pop("lengths"), reader.dataset.lengths)

        ours = reader.fetch(np.arange(reader.dataset.num_frames)[None])
        assert theirs.keys() == ours.streams.keys()
        for name, (values,) in ours.streams.items():
            if name in reader.dataset.labels:
                values = np.eye(reader.dataset.dims[name])[values]
            if name in ours.boundaries:  # CNTK marks a phone's first frame with a 2
                values = values * (1 + ours.boundaries[name].T)
            np.testing.assert_array_equal(theirs[name], values, err_msg=f"{split} {name}")
