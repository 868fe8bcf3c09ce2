"""`model.type=dnn` is the feed-forward encoder of CNTK's SimpleNetworkBuilder."""

from dataclasses import dataclass

from senone.nets.settings import Activation, LayeredSettings


@dataclass(frozen=True)
class DnnSettings(LayeredSettings):
    activation: Activation = Activation.SIGMOID

    encoder_class = "senone.nets.dnn:Dnn"
    is_recurrent, is_causal, can_grow = False, True, True
