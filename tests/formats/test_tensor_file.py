import json

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from senone.core.errors import InputError
from senone.formats.tensor_file import read_tensors, write_tensors

ARRAYS = {"w": np.arange(6, dtype=np.float32).reshape(2, 3), "step": np.int32(7), "none": np.zeros((0, 2))}
HEADER = {"labels": ["a", "ш"], "rate": 0.1, "by_epoch": {2: float("inf")}}


def test_no_flipped_bit_gives_other_contents(tmp_path):
    write_tensors(path := tmp_path / "m", "model", HEADER, ARRAYS)
    sound, (want_header, want_arrays) = path.read_bytes(), read_tensors(path, "model")
    assert want_header == json.loads(json.dumps(HEADER))
    for place in range(len(sound)):
        path.write_bytes(sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :])
        try:
            header, arrays = read_tensors(path, "model")
        except InputError:
            continue
        assert want_header.items() <= header.items()  # a checksum whose own name is hit stays in the header
        np.testing.assert_equal(arrays, want_arrays)


@pytest.mark.parametrize(("old", "new"), [(b"[2,3]", b"[3,2]"), (b"F32", b"I32"), (b"0.1", b"0.2")])
def test_a_changed_shape_type_or_setting_is_damage(old, new, tmp_path):
    write_tensors(path := tmp_path / "m", "model", HEADER, ARRAYS)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(InputError, match="m: is damaged: its checksum"):
        read_tensors(path, "model")


def test_bfloat16_is_covered(tmp_path):
    write_tensors(path := tmp_path / "m", "model", {}, {"w": np.ones(3, ml_dtypes.bfloat16)})
    assert read_tensors(path, "model")[1]["w"].tolist() == [1, 1, 1]


def test_a_file_without_a_checksum_opens(tmp_path):
    header = json.dumps({"kind": "model", "format_version": 1, "epoch": 3})
    safetensors.numpy.save_file({"w": ARRAYS["w"]}, tmp_path / "m", {"senone": header})
    np.testing.assert_equal(read_tensors(tmp_path / "m", "model"), ({"epoch": 3}, {"w": ARRAYS["w"]}))
