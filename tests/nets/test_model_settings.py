import math

import pytest

from senone.core.errors import ManyErrors, SenoneError
from senone.core.schedule import Schedule
from senone.nets.settings import Activation, ModelSettings


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"type": "cnn"}, "not one of dnn, lstm, conformer, the dotted path"),
        ({"type": ".relative"}, "not one of dnn, lstm, conformer, the dotted path"),
        ({"type": "my.__main__.Encoder"}, "not one of dnn, lstm, conformer, the dotted path"),
        ({"options": {"width": 3}}, "model.options does not apply to model.type=dnn"),
        ({"type": "lstm", "activation": Activation.RELU}, "model.activation does not apply"),
        ({"type": "my.Encoder", "layer_sizes": Schedule((3,))}, "model.layerSizes does not apply"),
        ({"layer_sizes": Schedule((4, 0))}, "model.layerSizes is 4:0"),
        ({"layer_sizes": Schedule((10**6,))}, "sizes from 1 to 32,768"),
        ({"layer_sizes": Schedule((4,) * 101)}, "from 1 to 100 layers"),
        ({"type": "lstm", "residual": True, "layer_sizes": Schedule((4, 5))}, "one size throughout"),
        ({"type": "lstm", "projection": 0}, "model.projection is 0"),
        ({"type": "lstm", "gate_bias": math.inf}, "model.gateBias is inf"),
        ({"frame_stride": 0}, "model.frameStride is 0"),
        ({"init_value_scale": math.nan}, "model.initValueScale is nan"),
    ],
)
def test_faults_name_their_key(keys, message):
    with pytest.raises(SenoneError, match=message):
        ModelSettings(**keys)


def test_all_faults_come_at_once():
    with pytest.raises(ManyErrors, match="3 faults"):
        ModelSettings(peepholes=True, layer_norm=True, frame_stride=-1)
