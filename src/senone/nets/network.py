"""The whole network has normalisation, an encoder, and a linear head for each output."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
from flax import nnx
from numpy.typing import ArrayLike

from senone.core.errors import SenoneError
from senone.nets.forward_pass import ForwardPass
from senone.nets.initializer import Initializer
from senone.nets.layers import Dense, Normalizer, frozen
from senone.nets.plugin import Plugin
from senone.nets.settings import ModelSettings


class Network(nnx.Module):
    """A network turns named inputs [T, S, dim] into named float32 logits [ceil(T / frame_stride), S, dim].

    `normalized_targets` names further streams that need statistics, such as an autoencoder's
    target. With seed 0, uniform weights are those that CNTK starts from.
    """

    def __init__(
        self,
        settings: ModelSettings,
        input_dims: Mapping[str, int],
        output_dims: Mapping[str, int],
        seed: int = 0,
        normalized_targets: Mapping[str, int] | None = None,
    ) -> None:
        # Tuples keep the streams' order, and can be hashed as a part of the graph's definition.
        self.input_dims, self.output_dims = tuple(input_dims.items()), tuple(output_dims.items())
        self.seed, self.frame_stride = seed, settings.frame_stride
        self.apply_mean_var_norm = settings.apply_mean_var_norm
        self._is_recurrent, self._is_causal = settings.is_recurrent, settings.is_causal
        normalized = {**input_dims, **(normalized_targets or {})}
        self.normalizers = nnx.Dict({name: Normalizer(dim) for name, dim in normalized.items()})
        self.log_priors = nnx.Dict({name: frozen(dim, 0) for name, dim in output_dims.items()})

        initializer = Initializer(settings.init, settings.init_value_scale, seed)
        stacked_dims = [dim * settings.frame_stride for dim in input_dims.values()]
        self.encoder = settings.build(stacked_dims, initializer)
        stabilizer = settings.head_stabilizer
        self.heads = nnx.Dict(
            {
                name: Dense([self.encoder.output_dim], dim, initializer, settings.output_bias, stabilizer)
                for name, dim in output_dims.items()
            }
        )

    @property
    def is_recurrent(self) -> bool:
        """Tell whether a frame's output depends on other frames, so that frame mode will not do."""
        return self.encoder.is_recurrent if isinstance(self.encoder, Plugin) else self._is_recurrent

    @property
    def is_causal(self) -> bool:
        """Tell whether a frame's output is independent of later frames, so that truncation will do."""
        return self.encoder.is_causal if isinstance(self.encoder, Plugin) else self._is_causal

    def check_reach(self, truncated: bool) -> None:
        """Refuse a user's module that would not see each utterance whole and apart from the others."""
        if isinstance(self.encoder, Plugin):
            self.encoder.check_reach(truncated)

    def set_statistics(self, name: str, mean: ArrayLike, inv_std: ArrayLike) -> None:
        self.normalizers[name].mean.assign(mean)
        self.normalizers[name].inv_std.assign(inv_std)

    def set_log_prior(self, name: str, values: ArrayLike) -> None:
        self.log_priors[name].assign(values)

    def __call__(self, inputs: Mapping[str, jax.Array], forward_pass: ForwardPass) -> dict[str, jax.Array]:
        prepared = [self._prepared(name, inputs[name], forward_pass) for name, _ in self.input_dims]
        hidden = self.encoder(prepared, forward_pass.strided(self.frame_stride))
        return {name: self.heads[name]([hidden], forward_pass.dtype) for name, _ in self.output_dims}

    def _prepared(self, name: str, x: jax.Array, forward_pass: ForwardPass) -> jax.Array:
        normalized = self.normalizers[name](x) if self.apply_mean_var_norm else x
        return _stack_frames(forward_pass.masked(normalized), self.frame_stride)


def _stack_frames(x: jax.Array, stride: int) -> jax.Array:
    """Turn [T, S, dim] into [ceil(T / stride), S, stride * dim], the earliest frame first."""
    frames, slots, dim = x.shape
    groups = jnp.pad(x, ((0, -frames % stride), (0, 0), (0, 0))).reshape(-1, stride, slots, dim)
    return groups.swapaxes(1, 2).reshape(-1, slots, stride * dim)


def grown(network: Network, settings: ModelSettings) -> Network:
    """Give the deeper network of `settings`, with the layers, statistics and heads of `network`.

    This is a step of layer-wise pre-training: the fresh layers go just below the heads.
    """
    deeper = Network(settings, dict(network.input_dims), dict(network.output_dims), network.seed)
    deeper.normalizers = nnx.clone(network.normalizers)
    variables = dict(nnx.to_flat_state(nnx.state(deeper)))
    for path, kept in nnx.to_flat_state(nnx.state(network)):
        if path not in variables or variables[path].shape != kept.shape:
            raise SenoneError(
                "model.layerSizes cannot grow from the stage before it: "
                "pre-training keeps the earlier layers and the output layer, so it can only add "
                "layers at the top, and the last one must keep its width"
            )
    nnx.update(deeper, nnx.state(network))
    return deeper
