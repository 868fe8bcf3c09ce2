import numpy as np
import pytest

from senone.core.errors import SenoneError
from senone.features.atr_front_end import AtrFrontEnd
from senone.formats.audio import Audio
from tests.support.reference import assert_close, cntk_vectors


@pytest.mark.parametrize("hop", [512, 128])
def test_gives_librosas_features(hop):
    vectors, front_end = cntk_vectors("atr_frontend"), AtrFrontEnd(hop)
    features = front_end(Audio(vectors["pcm"].astype(np.float32), 16000))
    assert_close(features, vectors[f"hop{hop}"], 1e-5)
    assert features.shape == (front_end.num_frames(len(vectors["pcm"]), 16000), front_end.dim)


def test_needs_nine_frames():
    front_end = AtrFrontEnd(32)
    assert front_end(Audio(np.ones(256, np.float32), 16000)).shape == (9, 39)
    assert front_end.num_frames(255, 16000) == 0
    with pytest.raises(SenoneError, match="too few"):
        front_end(Audio(np.ones(255, np.float32), 16000))
