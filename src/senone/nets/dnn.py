"""This is the feed-forward encoder of CNTK's SimpleNetworkBuilder."""

from collections.abc import Sequence

import jax
from flax import nnx

from senone.nets.encoders.dnn import DnnSettings
from senone.nets.forward_pass import ForwardPass
from senone.nets.initializer import Initializer
from senone.nets.layers import Dense
from senone.nets.settings import Activation

_ACTIVATIONS = {
    Activation.SIGMOID: jax.nn.sigmoid,
    Activation.TANH: jax.nn.tanh,
    Activation.RELU: jax.nn.relu,
}


class Dnn(nnx.Module):
    """Each dense layer is followed by its activation and dropout. A tap precedes the activation."""

    def __init__(self, settings: DnnSettings, input_dims: Sequence[int], initializer: Initializer) -> None:
        self.activation = settings.activation
        self.layers = nnx.List[Dense]()
        for size in settings.layer_sizes.values:
            self.layers.append(Dense(input_dims, size, initializer))
            input_dims = [size]
        self.output_dim = input_dims[0]

    def __call__(self, inputs: Sequence[jax.Array], forward_pass: ForwardPass) -> jax.Array:
        for number, layer in enumerate(self.layers, 1):
            total = forward_pass.taps[f"layer{number}"] = layer(inputs, forward_pass.dtype)
            inputs = [forward_pass.dropout(_ACTIVATIONS[self.activation](total))]
        return inputs[0]
