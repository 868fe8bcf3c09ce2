"""This is the compiled part of training: many minibatches, from splicing to update, in one call."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from senone.learners.learner import build_learner
from senone.learners.rates import StepRates
from senone.learners.settings import SgdSettings
from senone.nets.forward_pass import ForwardPass
from senone.nets.layers import Frozen
from senone.nets.module_state import is_trained
from senone.nets.network import Network
from senone.reader.table import Minibatch, Table, gather
from senone.runtime.devices import compiler_options, products_in
from senone.runtime.processes import SLOTS_AXIS
from senone.runtime.settings import Precision
from senone.training.augmentation import augmented
from senone.training.feed import BlockData
from senone.training.objective import Measured, empty_carry, measure
from senone.training.settings import Augmentation
from senone.training.sharing import MeshSharing, Sharing
from senone.training.task import Task


class TrainState(NamedTuple):
    params: nnx.State
    learner: optax.OptState
    carry: dict[str, Any]
    """Under truncation, this is the recurrent state after the last minibatch."""
    variables: nnx.State
    """These are the other arrays of a user's module, such as running statistics."""


class Plan(NamedTuple):
    """All that changes between calls is data, so new rates compile nothing."""

    minibatches: np.int32
    first_update: np.uint32
    seed: np.uint32
    dropout_rate: np.float32
    rates: StepRates
    """These have an entry for each minibatch of the block."""


def _split(network: Network) -> tuple[Any, ...]:
    """The parts are the graph, the trained parameters, the training set's statistics, and all else."""
    return nnx.split(network, is_trained, Frozen, ...)


class Stepper:
    def __init__(
        self,
        task: Task,
        network: Network,
        sgd: SgdSettings,
        precision: Precision,
        sharing: Sharing,
        augmentation: Augmentation | None,
    ) -> None:
        self._task, self._sharing, self._augmentation = task, sharing, augmentation
        self._precision, self._dtype = precision, jnp.dtype(precision.dtype)
        self._graph, self._first_params, frozen, self._first_variables = _split(network)
        self._frozen = sharing.everywhere(frozen)
        self._device_axis = SLOTS_AXIS if isinstance(sharing, MeshSharing) else None
        self._learner = build_learner(sgd)
        self._has_dropout = any(sgd.dropout_rate.values)
        self.compiled = jax.jit(
            self._on_all_devices,
            static_argnames="max_labels",
            donate_argnames="state",
            compiler_options=compiler_options(),
        )

    def first_state(self) -> TrainState:
        """Training uses this state's arrays up, and with them those of the network that was given."""
        learner = jax.jit(self._learner.init)(self._first_params)
        return TrainState(self._first_params, learner, {}, self._first_variables)

    def network(self, state: TrainState) -> Network:
        return nnx.merge(self._graph, *self._sharing.local((state.params, self._frozen, state.variables)))

    def empty_carry(self, state: TrainState, slots: int) -> dict[str, Any]:
        truncated = self._task.reader.truncated
        return empty_carry(self._task, self.network(state), slots, self._dtype) if truncated else {}

    def __call__(
        self, state: TrainState, table: Table | None, data: BlockData, plan: Plan, max_labels: int
    ) -> tuple[TrainState, Measured]:
        """Train on a block. It returns at once, and each result has an entry for each minibatch."""
        state, plan = self._sharing.everywhere((state, plan))
        return self.compiled(state, self._frozen, table, data, plan, max_labels=max_labels)

    def _augmented(self, minibatch: Minibatch, network: Network, forward: ForwardPass) -> Minibatch:
        if self._augmentation is None:
            return minibatch
        features = [name for name in self._task.inputs if not self._task.streams[name].labels]
        means = {name: network.normalizers[name].mean[...] for name in features}
        return augmented(minibatch, self._augmentation, means, forward)

    def _agreed(self, frames: jax.Array, variable: jax.Array) -> jax.Array:
        """The devices' values are averaged by their frames. Integers are those of the fullest device."""
        counts, values = (self._sharing.all_slots(each[None], 0) for each in (frames, variable))
        fullest = values[counts.argmax()]
        if not jnp.issubdtype(variable.dtype, jnp.inexact):
            return fullest
        shares = (counts / counts.sum()).reshape(-1, *[1] * variable.ndim)
        return fullest + (shares * (values - fullest)).sum(0, where=(shares > 0) & (values != fullest))

    def _on_all_devices(
        self,
        state: TrainState,
        frozen: nnx.State,
        table: Table | None,
        data: BlockData,
        plan: Plan,
        max_labels: int,
    ) -> tuple[TrainState, Measured]:
        sharing = self._sharing

        def on_one(shared: tuple[Any, ...], data: BlockData) -> tuple[TrainState, Measured]:
            before, *rest = shared
            mine = before._replace(carry=jax.tree.map(sharing.my_slots, before.carry))
            after, measured = self._steps(mine, data, max_labels, *rest)
            carry = jax.tree.map(
                lambda new, old: sharing.all_slots(new, 0)[: len(old)], after.carry, before.carry
            )
            paths = jax.tree.map(partial(sharing.all_slots, axis=-1), measured.paths)
            return after._replace(carry=carry), Measured(*sharing.summed(measured[:2]), paths)

        with products_in(self._precision):
            return sharing.on_each_device(on_one)((state, frozen, table, plan), data)

    def _steps(
        self,
        state: TrainState,
        data: BlockData,
        max_labels: int,
        frozen: nnx.State,
        table: Table | None,
        plan: Plan,
    ) -> tuple[TrainState, Measured]:
        @jax.jit  # so that finding the results' shapes and running the loop share one trace
        def step(state: TrainState, index: jax.Array) -> tuple[TrainState, Measured]:
            (grid, minibatch), rates = jax.tree.map(lambda values: values[index], (data, plan.rates))
            if table is not None:
                minibatch = gather(table, grid, self._task.contexts)

            def loss(params: nnx.State) -> tuple[jax.Array, tuple[Measured, dict[str, Any], nnx.State]]:
                forward = ForwardPass(
                    minibatch.valid, minibatch.starts, state.carry or None, dtype=self._dtype, frame_ids=grid
                )
                forward.key = jax.random.fold_in(jax.random.key(plan.seed), plan.first_update + index)
                forward.dropout_rate = jnp.asarray(plan.dropout_rate) if self._has_dropout else None
                forward.device_axis = self._device_axis
                network = nnx.merge(self._graph, params, frozen, state.variables, copy=True)
                shown = self._augmented(minibatch, network, forward)
                total, measured = measure(self._task, network, shown, forward, max_labels)
                carry = forward.carry if self._task.reader.truncated else {}
                return total, (measured, carry, _split(network)[-1])

            gradients, (measured, carry, variables) = jax.grad(loss, has_aux=True)(state.params)
            if self._device_axis and variables:
                # On a device that has only padding, a module's own statistics are 0 / 0.
                frames = minibatch.valid.sum()
                gradients = jax.tree.map(lambda values: jnp.where(frames > 0, values, 0), gradients)
                variables = jax.tree.map(partial(self._agreed, frames), variables)
            gradients = self._sharing.summed(gradients)
            updates, learner = self._learner.update(gradients, state.learner, state.params, rates=rates)
            return TrainState(optax.apply_updates(state.params, updates), learner, carry, variables), measured

        def step_and_note(index: jax.Array, loop: tuple[TrainState, Measured]) -> tuple[TrainState, Measured]:
            state, measured = step(loop[0], index)
            return state, jax.tree.map(lambda notes, value: notes.at[index].set(value), loop[1], measured)

        size, first = len(plan.rates.frames), jnp.int32(0)
        if size == 1:
            state, measured = step(state, first)
            return state, jax.tree.map(lambda value: value[None], measured)
        shapes = step.eval_shape(state, first)[1]
        notes = jax.tree.map(lambda shape: jnp.zeros((size, *shape.shape), shape.dtype), shapes)
        return jax.lax.fori_loop(first, plan.minibatches, step_and_note, (state, notes))
