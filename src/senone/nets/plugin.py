"""A user's own Flax module becomes the encoder when `model.type` is its dotted path."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from senone.core.errors import SenoneError
from senone.core.user_code import resolve, typed_options
from senone.nets.batch_norm import pool_batch_statistics
from senone.nets.encoders.module import ModuleSettings
from senone.nets.forward_pass import ForwardPass
from senone.nets.module_state import as_arrays, kept_form, move_streams, own_form
from senone.nets.reach import reach_of

_PROBE_GRID = (16, 2)
_LASTING = nnx.Not(nnx.Any(nnx.Param, nnx.RngState, nnx.Intermediate))
"""These variables keep what a training pass writes to them."""


class Plugin(nnx.Module):
    """A plugin builds `Module(input_dim, rngs=..., **options)` and calls it as `module(x, forward_pass)`.

    Several inputs reach it side by side. Each pass runs a copy of the module, in Flax's training or
    evaluation mode, and only a training pass changes the module's variables.
    """

    def __init__(self, settings: ModuleSettings, input_dims: Sequence[int], seed: int) -> None:
        module_class, input_dim = _import_class(settings.type), sum(input_dims)
        fixed: Any = partial(module_class)  # nested partials are flattened, so `func` is the class
        initialise = partial(fixed.func.__init__, None, *fixed.args, **fixed.keywords)
        try:
            arguments = {"rngs": nnx.Rngs(seed), **typed_options(initialise, settings.options)}
            inspect.signature(initialise).bind(input_dim, **arguments)
        except (TypeError, ValueError) as error:
            raise SenoneError(
                f"model.type={settings.type} cannot be built as "
                f"{fixed.func.__name__}(input_dim, rngs=..., **model.options): {error}"
            ) from None
        module = module_class(input_dim, **arguments)
        module.set_attributes(nnx.MultiHeadAttention, decode=False, raise_if_not_found=False)
        graph, state = nnx.split(module)
        state = as_arrays(state)
        self.dtypes = tuple(leaf.dtype for leaf in jax.tree.leaves(state))
        self.module = nnx.merge(graph, kept_form(state))
        self.path, self.input_dim = settings.type, input_dim
        self.output_dim, self.carries = _probe(self)

    @property
    def is_recurrent(self) -> bool:
        if hasattr(self.module, "is_recurrent"):
            return bool(self.module.is_recurrent)
        reach = reach_of(self, self.input_dim)
        return self.carries or reach.earlier_frames or reach.later_frames

    @property
    def is_causal(self) -> bool:
        if hasattr(self.module, "is_causal"):
            return bool(self.module.is_causal)
        return not reach_of(self, self.input_dim).later_frames

    def check_reach(self, truncated: bool) -> None:
        """Refuse a module that would read other utterances, or lose its past at each cut."""
        reach = reach_of(self, self.input_dim)
        if reach.along_slots:
            raise SenoneError(
                f"model.type={self.path} mixes different utterances, because it takes the second axis of "
                "x[time, slots, dim] for time. Give nnx.RNN and nnx.Bidirectional time_major=True, and "
                "call convolutions and attention on x.swapaxes(0, 1)"
            )
        keeps_state = self.carries and not reach.earlier_utterances
        if truncated and reach.earlier_frames and not (keeps_state or hasattr(self.module, "is_causal")):
            raise SenoneError(
                f"model.type={self.path} reads earlier frames, but does not both carry its state between "
                "minibatches and reset it where an utterance starts, so it needs reader.truncated=false. "
                "For a recurrent cell, forward_pass.recur(name, cell, x) does both"
            )

    def __call__(self, inputs: Sequence[jax.Array], forward_pass: ForwardPass) -> jax.Array:
        graph, state = nnx.split(self.module)
        module = nnx.merge(graph, own_form(state, self.dtypes), copy=True)
        if forward_pass.training:
            _prepare_to_train(module, forward_pass)
        else:
            module.eval()
        output = module(jnp.concatenate(inputs, -1), forward_pass)
        if forward_pass.training:
            self.module = nnx.merge(graph, self._updated(state, module))
        return output

    def _updated(self, state: nnx.State, used: nnx.Module) -> nnx.State:
        """What the pass added to the module, as `sow` does, is left behind."""
        written = dict(jax.tree.leaves_with_path(kept_form(as_arrays(nnx.state(used, _LASTING)))))

        def updated(path: jax.tree_util.KeyPath, old: jax.Array) -> jax.Array:
            new = written.get(path, old)
            if new.shape != old.shape:
                name = jax.tree_util.keystr(path, simple=True, separator=".").removesuffix(".value")
                raise SenoneError(
                    f"model.type={self.path} changes the shape of {name} from {list(old.shape)} to "
                    f"{list(new.shape)}, so it cannot be stored. Make it an nnx.Intermediate, or leave "
                    "recurrent state in forward_pass.carry"
                )
            return new.astype(old.dtype)

        return jax.tree.map_with_path(updated, state)


def _prepare_to_train(module: nnx.Module, forward_pass: ForwardPass) -> None:
    module.train()
    axis = forward_pass.device_axis
    if axis:
        pool_batch_statistics(module, axis)
    if nnx.state(module, nnx.RngKey):
        key = forward_pass.next_key()
        move_streams(module, jax.random.fold_in(key, jax.lax.axis_index(axis)) if axis else key)


def _import_class(path: str) -> Callable[..., Any]:
    found = resolve(path, "model.type")
    module_class = found.func if isinstance(found, partial) else found
    if isinstance(found, nnx.Module):
        raise SenoneError(f"model.type={path} is a built module. Give its class, and senone builds it")
    if not (isinstance(module_class, type) and issubclass(module_class, nnx.Module)):
        raise SenoneError(
            f"model.type={path}: {path.rpartition('.')[2]} is not a subclass of flax.nnx.Module"
        )
    return found


def _probe(plugin: Plugin) -> tuple[int, bool]:
    """Give the width of the module's output, and whether it leaves a carry. Nothing is computed."""
    path, input_dim = plugin.path, plugin.input_dim
    try:
        inspect.signature(plugin.module).bind("x", "forward_pass")
    except TypeError as error:
        raise SenoneError(f"model.type={path} cannot be called as module(x, forward_pass): {error}") from None
    graphdef, state = nnx.split(plugin)

    def call(state: nnx.State) -> tuple[object, object]:
        everywhere = jnp.ones(_PROBE_GRID, bool)
        forward_pass = ForwardPass(everywhere, everywhere)
        output = nnx.merge(graphdef, state)([jnp.zeros((*_PROBE_GRID, input_dim))], forward_pass)
        return output, forward_pass.carry

    output, carry = jax.eval_shape(call, state)
    shape: tuple[int, ...] = getattr(output, "shape", ())
    if shape[:-1] != _PROBE_GRID:
        raise SenoneError(
            f"model.type={path} must turn [T, S, in] into one array [T, S, out], but from "
            f"{[*_PROBE_GRID, input_dim]} it made {list(shape) or type(output).__name__}. "
            "To shorten the sequence, use model.frameStride"
        )
    return shape[-1], bool(carry)
