"""Augmentation changes a minibatch's speed and formants at random, and masks both, on the device."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp

from senone.nets.forward_pass import ForwardPass
from senone.reader.table import Minibatch
from senone.training.settings import Augmentation

_MAX_SPEED_SWINGS = 3


def augmented(
    minibatch: Minibatch, settings: Augmentation, means: Mapping[str, jax.Array], forward: ForwardPass
) -> Minibatch:
    """`means` holds the mean frame of each input stream of features, which is what a mask shows."""
    streams = dict(minibatch.streams)
    if settings.speed_change:
        times, slots = _warped_times(settings.speed_change, forward), jnp.arange(minibatch.valid.shape[1])
        # A transcript is the same at any speed, and moving its marks could drop one.
        streams |= {name: x[times, slots] for name, x in streams.items() if name not in minibatch.boundaries}
    shown = _unmasked_frames(settings, forward)[..., None, None]
    bands = settings.bands or 1
    shown &= _unmasked_bands(settings, bands, forward)[:, None, :]
    mixing = _band_mixing(settings.band_warp, bands, forward)
    for name, mean in means.items():
        x = streams[name].reshape(*minibatch.valid.shape, -1, bands)
        x = jnp.einsum("tscb,sbw->tscw", x, mixing) if settings.band_warp else x
        streams[name] = jnp.where(shown, x, mean.reshape(-1, bands)).reshape(streams[name].shape)
    return minibatch._replace(streams=streams)


def _warped_times(change: float, forward: ForwardPass) -> jax.Array:
    """Give the `[T, S]` frame to show at each time. The speed swings about 1, so a row keeps its length."""
    depth, swings = forward.uniform_by_slot(2).T
    times, last = jnp.arange(len(forward.valid))[:, None], jnp.maximum(forward.valid.sum(0) - 1, 1)
    pace = jnp.pi * jnp.floor(1 + _MAX_SPEED_SWINGS * swings) / last
    shifts = jnp.round(change * (2 * depth - 1) * jnp.sin(pace * times) / pace).astype(jnp.int32)
    return times + jnp.where(forward.valid, shifts, 0)


def _band_mixing(warp: float, bands: int, forward: ForwardPass) -> jax.Array:
    """Give `[S, from, to]` weights of bands up to `warp` away. The first and last stay in place."""
    places = jnp.arange(bands)
    bend = jnp.sin(jnp.pi * places / max(bands - 1, 1))
    sources = places + warp * (2 * forward.uniform_by_slot(1) - 1) * bend
    return jnp.maximum(1 - jnp.abs(sources[:, None, :] - places[:, None]), 0)


def _unmasked_bands(settings: Augmentation, bands: int, forward: ForwardPass) -> jax.Array:
    """Give a mask `[S, bands]`."""
    widths = forward.uniform_by_slot(settings.band_masks) * settings.band_mask_width
    firsts = forward.uniform_by_slot(settings.band_masks) * (bands - widths)
    offsets = jnp.arange(bands) + 0.5 - firsts[..., None]
    return ~((offsets >= 0) & (offsets < widths[..., None])).any(1)


def _unmasked_frames(settings: Augmentation, forward: ForwardPass) -> jax.Array:
    """Give a mask `[T, S]`. Any frame may start a mask, so that rows of all lengths lose the same share."""
    chance, width = jnp.moveaxis(forward.uniform((*forward.valid.shape, 2)), -1, 0)
    times = jnp.arange(len(chance))[:, None]
    ends = times + jnp.floor(width * (settings.frame_mask_width + 1))
    return jax.lax.cummax(jnp.where(chance < settings.frame_masks / 100, ends, 0)) <= times
