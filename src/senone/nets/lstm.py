"""CNTK's LSTM layers may havepeepholes, projection, stabilisers, both directions, residuals."""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from numpy.typing import NDArray

from senone.nets.encoders.lstm import LstmSettings
from senone.nets.forward_pass import ForwardPass
from senone.nets.initializer import Initializer, parameter
from senone.nets.layers import LayerNorm, Weight
from senone.nets.products import linear, on_cpu
from senone.nets.recurrence import GATES, Loop, LstmState, LstmWeights, recur
from senone.nets.settings import Init, Stabilizer

PEEPHOLE_GATES = "ifo"
# The order in which CNTK's TIMIT network declares, and so seeds, its input, recurrent and peephole weights.
_DECLARED = ("xo", "xi", "xf", "xg", "hi", "pi", "hf", "pf", "ho", "po", "hg")


def _initial_weights(
    initializer: Initializer, rows: dict[str, int], cells: int
) -> dict[str, NDArray[np.float32]]:
    """Give a fused matrix for each kind of weight in `rows`: x, h and perhaps p."""
    gates = {"x": GATES, "h": GATES, "p": PEEPHOLE_GATES}
    if initializer.init is Init.GLOROT_UNIFORM:  # CNTK's Python layers, which draw fused matrices
        return {kind: initializer.draw(rows[kind], len(gates[kind]) * cells) for kind in rows}
    drawn = {name: initializer.draw(rows[name[0]], cells) for name in _DECLARED if name[0] in rows}
    return {kind: np.hstack([drawn[kind + gate] for gate in gates[kind]]) for kind in rows}


class Direction(nnx.Module):
    """A direction holds the weights of one direction of one layer."""

    def __init__(self, settings: LstmSettings, input_dim: int, cells: int, initializer: Initializer) -> None:
        self.output_dim = settings.projection or cells
        rows = {"x": input_dim, "h": self.output_dim} | ({"p": 1} if settings.peepholes else {})
        drawn = _initial_weights(initializer, rows, cells)
        exp = settings.stabilizer is Stabilizer.EXP
        form = settings.head_stabilizer
        self.input = Weight(drawn["x"], form, len(GATES))
        self.recurrent = Weight(drawn["h"], settings.stabilizer, len(GATES) if exp else 1)
        self.peepholes = Weight(drawn["p"][0], form, len(PEEPHOLE_GATES)) if settings.peepholes else None
        self.projection = (
            Weight(initializer.draw(cells, self.output_dim), form) if settings.projection else None
        )
        self.bias = parameter(np.repeat([0 if gate == "g" else settings.gate_bias for gate in GATES], cells))
        self.norm = LayerNorm(self.output_dim) if settings.layer_norm else None

    def operands(
        self, x: jax.Array, resets: jax.Array, dtype: DTypeLike
    ) -> tuple[LstmWeights, jax.Array, jax.Array]:
        """Give what `recur` takes. The input's product is made for all frames at once, outside the loop."""
        peepholes, projection = (part() if part else None for part in (self.peepholes, self.projection))
        weights = LstmWeights(self.recurrent(), self.bias[...], peepholes, projection)
        return weights, linear(x, self.input(), dtype), resets

    def fresh_state(self, slots: int, value: float) -> LstmState:
        cells = self.bias.shape[0] // len(GATES)
        return LstmState(*(jnp.full((slots, dim), value, jnp.float32) for dim in (self.output_dim, cells)))

    def normalized(self, h: jax.Array) -> jax.Array:
        return h if self.norm is None else self.norm(h)


class LstmLayer(nnx.Module):
    """A layer has one direction, or two whose outputs lie side by side, the forward one first."""

    def __init__(self, settings: LstmSettings, input_dim: int, cells: int, initializer: Initializer) -> None:
        self.initial_state = settings.initial_state
        self.forward = Direction(settings, input_dim, cells, initializer)
        self.backward = Direction(settings, input_dim, cells, initializer) if settings.bidirectional else None
        self.output_dim = self.forward.output_dim * (2 if settings.bidirectional else 1)

    def __call__(self, x: jax.Array, forward_pass: ForwardPass, name: str) -> jax.Array:
        loop, length = Loop(self.initial_state, forward_pass.dtype), forward_pass.length
        fresh = self.forward.fresh_state(x.shape[1], self.initial_state)
        ahead = self.forward.operands(x, forward_pass.starts, loop.dtype)
        if self.backward is None:
            state = fresh if forward_pass.carried is None else LstmState(*forward_pass.carried[name])
            h, forward_pass.carry[name] = recur(loop, *ahead, length, state)
            return self.forward.normalized(h)

        if on_cpu():  # where arithmetic is the cost, and reversing and stacking would add to it
            back = self.backward.operands(x, forward_pass.ends, loop.dtype)
            h_ahead, _ = recur(loop, *ahead, length, fresh)
            h_back, _ = recur(loop._replace(reverse=True), *back, length, fresh)
        else:  # where kernel launches are the cost, so both directions share one loop
            back = self.backward.operands(x[::-1], forward_pass.ends[::-1], loop.dtype)
            both = jax.tree.map(lambda *pair: jnp.stack(pair), ahead, back)
            h, _ = jax.vmap(partial(recur, loop, length=jnp.int32(x.shape[0]), state=fresh))(*both)
            h_ahead, h_back = h[0], h[1, ::-1]
        return jnp.concatenate([self.forward.normalized(h_ahead), self.backward.normalized(h_back)], -1)


class Lstm(nnx.Module):
    """Each LSTM layer is followed by dropout. With `residual`, all but the first then add their input."""

    def __init__(self, settings: LstmSettings, input_dims: Sequence[int], initializer: Initializer) -> None:
        self.residual = settings.residual
        self.layers = nnx.List[LstmLayer]()
        self.output_dim = sum(input_dims)
        for cells in settings.layer_sizes.values:
            self.layers.append(LstmLayer(settings, self.output_dim, cells, initializer))
            self.output_dim = self.layers[-1].output_dim

    def __call__(self, inputs: Sequence[jax.Array], forward_pass: ForwardPass) -> jax.Array:
        x = jnp.concatenate(inputs, -1)
        for number, layer in enumerate(self.layers, 1):
            name = f"layer{number}"
            output = forward_pass.dropout(layer(x, forward_pass, name))
            x = forward_pass.taps[name] = x + output if self.residual and number > 1 else output
        return x
