"""This encoder has a Conformer's convolution and feed-forward modules, without its attention, over a
convolutional front.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from flax import nnx

from senone.core.errors import SenoneError
from senone.nets.encoders.conformer import ConformerSettings
from senone.nets.forward_pass import ForwardPass
from senone.nets.initializer import Initializer, parameter
from senone.nets.layers import Dense, LayerNorm

_FRONT_STEPS = 3
_FIRST_BAND_STRIDE, _BAND_STRIDE = 4, 2
_EXPANSION = 4


def _neighbours(x: jax.Array, width: int) -> list[jax.Array]:
    """Give x[T, ...] at each of `width` shifts in time, the earliest first, with zeros beyond its ends."""
    padded = jnp.pad(x, [(width // 2, width // 2)] + [(0, 0)] * (x.ndim - 1))
    return [padded[shift : shift + x.shape[0]] for shift in range(width)]


class BandFront(nnx.Module):
    """The front convolves along frequency, so that a pattern is learnt once for high and low voices."""

    def __init__(
        self, settings: ConformerSettings, input_dims: Sequence[int], initializer: Initializer
    ) -> None:
        self.bands = positions = settings.bands
        for frame_dim in (dim // settings.frame_stride for dim in input_dims):
            if frame_dim % positions:
                raise SenoneError(
                    f"model.bands is {positions}, which does not divide the {frame_dim} values of a frame; "
                    "set it to the number of filter-bank channels, or to 0 for other features"
                )
        filters = settings.band_filters.values
        self.strides = (_FIRST_BAND_STRIDE, *[_BAND_STRIDE] * (len(filters) - 1))
        self.layers = nnx.List[Dense]()
        channels = _FRONT_STEPS * sum(input_dims) // positions
        for stride, count in zip(self.strides, filters, strict=True):
            self.layers.append(Dense([2 * stride * channels], count, initializer))
            positions, channels = -(-positions // stride), count
        self.output_dim = positions * channels

    def __call__(self, x: jax.Array, forward_pass: ForwardPass) -> jax.Array:
        grid = x.shape[:2]
        x = x.reshape(*grid, -1, self.bands).swapaxes(2, 3)
        x = jnp.concatenate(_neighbours(x, _FRONT_STEPS), -1)
        for layer, stride in zip(self.layers, self.strides, strict=True):
            # A window is two strides wide, so it is a group of bands beside the next group.
            padded = jnp.pad(x, [(0, 0), (0, 0), (0, -x.shape[2] % stride + stride), (0, 0)])
            groups = padded.reshape(*grid, -1, stride * x.shape[3])
            windows = jnp.concatenate([groups[:, :, :-1], groups[:, :, 1:]], -1)
            x = jax.nn.silu(layer([windows], forward_pass.dtype))
        return x.reshape(*grid, -1)


class ConformerBlock(nnx.Module):
    def __init__(self, width: int, kernel_size: int, initializer: Initializer) -> None:
        self.convolution_norm, self.feed_forward_norm = LayerNorm(width), LayerNorm(width)
        self.values, self.gates, self.mixer = (Dense([width], width, initializer) for _ in range(3))
        self.kernel = parameter(initializer.draw(kernel_size, width))
        self.widen = Dense([width], _EXPANSION * width, initializer)
        self.narrow = Dense([_EXPANSION * width], width, initializer)

    def __call__(self, x: jax.Array, forward_pass: ForwardPass) -> jax.Array:
        dtype, normal = forward_pass.dtype, [self.convolution_norm(x)]
        gated = forward_pass.masked(self.values(normal, dtype) * jax.nn.sigmoid(self.gates(normal, dtype)))
        taps = zip(_neighbours(gated, len(self.kernel[...])), self.kernel[...], strict=True)
        first, *rest = (shifted * weights for shifted, weights in taps)
        x += forward_pass.dropout(self.mixer([jax.nn.silu(sum(rest, first))], dtype))
        wide = jax.nn.silu(self.widen([self.feed_forward_norm(x)], dtype))
        return x + forward_pass.dropout(self.narrow([wide], dtype))


class Conformer(nnx.Module):
    def __init__(
        self, settings: ConformerSettings, input_dims: Sequence[int], initializer: Initializer
    ) -> None:
        sizes = settings.layer_sizes.values
        self.output_dim = sizes[0]
        self.front = BandFront(settings, input_dims, initializer) if settings.bands else None
        self.entry = Dense([self.front.output_dim if self.front else sum(input_dims)], sizes[0], initializer)
        self.blocks = nnx.List(ConformerBlock(size, settings.kernel_size, initializer) for size in sizes)
        self.norm = LayerNorm(self.output_dim)

    def __call__(self, inputs: Sequence[jax.Array], forward_pass: ForwardPass) -> jax.Array:
        x = jnp.concatenate(inputs, -1)
        x = self.front(x, forward_pass) if self.front else x
        x = forward_pass.dropout(self.entry([x], forward_pass.dtype))
        for number, block in enumerate(self.blocks, 1):
            x = forward_pass.taps[f"layer{number}"] = block(x, forward_pass)
        return self.norm(x)
