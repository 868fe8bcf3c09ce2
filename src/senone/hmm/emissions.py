"""The log likelihood of every state for every frame, and the sums that re-estimate the states.

Both kinds of stream are linear in an expansion of the frame: `[1, x, x^2]` for a diagonal Gaussian, and
the one-hot code for a discrete stream. So scores are one matrix product, and their statistics another.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from senone.features.streams import stream_columns
from senone.formats.hmm_set import DPROB_SCALE, Discrete, HmmSet, Mixture
from senone.graphs.graph import Floats, Ints, runs, starts_of
from senone.search.layout import padded_size
from senone.search.recursion import LOWEST, cpu_tuned_jit, log_sum_of

_BLOCK_FRAMES = 2048
_STATES_AT_ONCE = 16
_NEGLIGIBLE_OCCUPANCY = 1e-5
_PIECE_COMPONENTS = 4


class Pieces(NamedTuple):
    """Mixtures of very unequal sizes, cut into pieces of one size so that little padding is scored."""

    table: Array
    """[pieces, components, 1 + 2 width]"""
    owners: Array
    """[pieces] The state of each, in rising order."""
    firsts: Array
    """[states]"""
    counts: Array
    """[states]"""

    def scores(self, expanded: Array) -> Array:
        products = jnp.einsum("mpd,td->mpt", self.table.swapaxes(0, 1), expanded, precision="highest")
        nothing = jnp.full((len(self.counts), len(expanded)), LOWEST)
        return _log_add_at(nothing, self.owners, log_sum_of(jnp.split(products, len(products)))).T

    def scores_of(self, expanded: Array, states: Array) -> Array:
        """Take each lane's pieces in rounds, as many at a time as it has states."""
        lanes, width = jnp.arange(len(states))[:, None], states.shape[1]
        ends = jnp.cumsum(self.counts[states], axis=1)
        shifts = self.firsts[states] + self.counts[states] - ends

        def add_round(index: Array, totals: Array) -> Array:
            places = index * width + jnp.arange(width)
            owners = (places[:, None] >= ends[:, None]).sum(axis=2)
            scores = _mixture_scores(self.table, expanded, places + shifts[lanes, owners])
            return _log_add_at(totals, (lanes, owners), scores)

        nothing = jnp.full((*states.shape, expanded.shape[1]), LOWEST)
        return jax.lax.fori_loop(0, (ends.max() + width - 1) // width, add_round, nothing)


def _log_add_at(totals: Array, places: Array | tuple[Array, Array], scores: Array) -> Array:
    """Places beyond the totals count for nothing."""
    peaks = totals.at[places].max(scores, mode="drop")
    return peaks + jnp.log(
        jnp.exp(totals - peaks).at[places].add(jnp.exp(scores - peaks[places]), mode="drop")
    )


def _mixture_scores(table: Array, expanded: Array, rows: Array) -> Array:
    """From frames [lanes, time, terms] and the table's `rows` [lanes, columns] to [lanes, columns, time]."""
    products = jnp.einsum("lsmd,ltd->lsmt", table[rows], expanded, precision="highest")
    return log_sum_of(jnp.split(jnp.moveaxis(products, 2, 0), table.shape[1]))


class GaussianStream(NamedTuple):
    columns: Array
    """[width] Of the frame."""
    origin: Array
    """[width] Taken off the frames first, so that float32 loses little in the squares."""
    table: Array
    """[states, components, 1 + 2 width]"""
    unweighted: Array
    """[states, components] The table's first terms, without the components' weights."""
    pieces: Pieces | None

    def expand(self, frames: Array) -> Array:
        centred = frames[..., self.columns] - self.origin
        return jnp.concatenate([jnp.ones_like(centred[..., :1]), centred, centred**2], axis=-1)

    def scores(self, frames: Array) -> Array:
        if self.pieces:
            return self.pieces.scores(self.expand(frames))
        _, components, terms = self.table.shape
        products = jnp.dot(self.expand(frames), self.table.T.reshape(terms, -1), precision="highest")
        return log_sum_of(jnp.split(products[None], components, axis=2))

    def scores_of(self, frames: Array, states: Array) -> Array:
        if self.pieces:
            return self.pieces.scores_of(self.expand(frames), states)
        return _mixture_scores(self.table, self.expand(frames), states)

    def sums(self, frames: Array, states: Array, occupancies: Array, hard: bool) -> Array:
        table, expanded = self.table[states], self.expand(frames)
        table = table.at[..., 0].set(self.unweighted[states]) if hard else table
        products = jnp.einsum("lsmd,ltd->lsmt", table, expanded, precision="highest")
        if hard:
            shares = jax.nn.one_hot(products.argmax(axis=2), products.shape[2], axis=2)
        else:
            shares = jax.nn.softmax(products, axis=2)
        return jnp.einsum("lsmt,ltd->lsmd", shares * occupancies[:, :, None], expanded, precision="highest")


class DiscreteStream(NamedTuple):
    column: Array
    table: Array
    """[states, codes] Log probabilities."""

    def _codes(self, frames: Array) -> Array:
        return jnp.maximum(frames[..., self.column].astype(int) - 1, 0)

    def scores(self, frames: Array) -> Array:
        return self.table.T[self._codes(frames)]

    def scores_of(self, frames: Array, states: Array) -> Array:
        return self.table[states[:, :, None], self._codes(frames)[:, None]]

    def sums(self, frames: Array, states: Array, occupancies: Array, hard: bool) -> Array:
        expanded = jax.nn.one_hot(self._codes(frames), self.table.shape[1])
        return jnp.einsum("lst,ltc->lsc", occupancies, expanded, precision="highest")


Stream = GaussianStream | DiscreteStream


@dataclass(frozen=True, eq=False)
class Emissions:
    """A snapshot of a set's states. For discrete models a frame holds each stream's code, counted from 1."""

    streams: list[Stream]
    stream_weights: Array
    """[streams, states]"""

    @classmethod
    def of(cls, hmms: HmmSet, *, weighted: bool = True) -> "Emissions":
        """Baum-Welch ignores the stream weights, as HRest and HERest do."""
        states = hmms.states
        weights = np.ones((len(hmms.widths), len(states)), np.float32)
        for index, state in enumerate(states):
            if weighted and state.stream_weights:
                weights[:, index] = state.stream_weights.array
        by_stream = list(zip(*(state.streams for state in states), strict=True))
        if hmms.is_discrete:
            streams = [_discrete_stream(column, pdfs) for column, pdfs in enumerate(by_stream)]
        else:
            streams = list(map(_gaussian_stream, stream_columns(hmms.kind, hmms.widths), by_stream))
        return cls(*jax.device_put((streams, weights)))

    @classmethod
    def of_arrays(
        cls, weights: Floats, means: Floats, variances: Floats, counts: Ints | None = None
    ) -> "Emissions":
        """Make one stream of diagonal Gaussians, of which those of no weight are left out.

        The weights are [states, components], or [Gaussians] with each state's `counts` of them, state after
        state. Means and variances have one more axis.
        """
        if counts is None:
            counts = np.full(len(weights), weights.shape[1])
        weights, width = weights.ravel(), means.shape[-1]
        live = weights > 0
        states = np.repeat(np.arange(len(counts)), counts)[live]
        counts = np.bincount(states, minlength=len(counts))
        means, variances = means.reshape(-1, width)[live], variances.reshape(-1, width)[live]
        places = states, runs(np.zeros_like(counts), counts)
        shape = len(counts), int(counts.max())
        stream = _tabulate(np.arange(width), shape, places, weights[live], means, variances)
        return cls(*jax.device_put(([stream], np.ones((1, len(counts)), np.float32))))

    def scores(self, frames: ArrayLike, states: ArrayLike | None = None) -> Array:
        """From [..., dim] to [..., states], or from [time, lanes, dim] to just `states` [lanes, columns]."""
        if states is None:
            return _scores(self.streams, self.stream_weights, frames)
        return _scores_of(self.streams, self.stream_weights, frames, states)

    def sums(
        self,
        frames: ArrayLike,
        occupancies: ArrayLike,
        hard: bool = False,
        *,
        classes: ArrayLike | None = None,
        totals: Sequence[Array] = (),
    ) -> list[Array]:
        """For each stream, [states, ...]: the expanded frames, weighted by their occupancies and added up.

        `frames` is [time, lanes, dim] and `occupancies` [time, lanes, columns]. The columns are the states,
        or else `classes` [lanes, columns]. The sums are added to any `totals`, which are used up.
        With `hard`, as in HInit, a frame goes wholly to its densest component, whatever that one's weight.
        """
        totals = totals or [
            jax.device_put(np.zeros(stream.table.shape, np.float32)) for stream in self.streams
        ]
        return _sums(self.streams, frames, occupancies, classes, list(totals), hard)


@cpu_tuned_jit
def _scores_of(streams: list[Stream], weights: Array, frames: Array, states: Array) -> Array:
    total = sum(
        weights[index, states, None] * stream.scores_of(frames.swapaxes(0, 1), states)
        for index, stream in enumerate(streams)
    )
    return jnp.transpose(total, (2, 0, 1))


@cpu_tuned_jit
def _scores(streams: list[Stream], weights: Array, frames: Array) -> Array:
    rows = frames.reshape(-1, frames.shape[-1])
    total = sum(weights[index] * stream.scores(rows) for index, stream in enumerate(streams))
    return jnp.reshape(total, (*frames.shape[:-1], -1))


@partial(cpu_tuned_jit, static_argnames="hard", donate_argnames="totals")
def _sums(
    streams: list[Stream],
    frames: Array,
    occupancies: Array,
    classes: Array | None,
    totals: list[Array],
    hard: bool,
) -> list[Array]:
    """A short stretch of speech visits few states. So take each lane's busiest, until none is left."""
    frames, occupancies = frames.swapaxes(0, 1), occupancies.transpose(1, 2, 0)
    lanes = jnp.arange(len(frames))[:, None]

    def add_busiest(carry: tuple[Array, list[Array]]) -> tuple[Array, list[Array]]:
        left, totals = carry
        amounts, columns = jax.lax.top_k(left, min(_STATES_AT_ONCE, left.shape[1]))
        weights = jnp.where(amounts[:, :, None] > 0, occupancies[lanes, columns], 0.0)
        states = columns if classes is None else classes[lanes, columns]
        return left.at[lanes, columns].set(0.0), [
            total.at[states].add(stream.sums(frames, states, weights, hard))
            for stream, total in zip(streams, totals, strict=True)
        ]

    start = occupancies.sum(axis=2), totals
    return jax.lax.while_loop(lambda carry: carry[0].max() > _NEGLIGIBLE_OCCUPANCY, add_busiest, start)[1]


def _discrete_stream(column: int, pdfs: Sequence[Mixture | Discrete]) -> Stream:
    table = np.array([cast(Discrete, pdf).dprobs for pdf in pdfs]) / DPROB_SCALE
    return DiscreteStream(*cast(list[Array], [np.int32(column), table.astype(np.float32)]))


def _gaussian_stream(columns: np.ndarray, pdfs: Sequence[Mixture | Discrete]) -> Stream:
    mixtures = cast(Sequence[Mixture], pdfs)
    live = [(index, state, each) for state, pdf in enumerate(mixtures) for index, each in pdf.live()]
    indices, states, gaussians = zip(*live, strict=True)
    means = np.array([gaussian.mean.array for gaussian in gaussians])
    variances = np.array([gaussian.variance.array for gaussian in gaussians])
    weights = np.array([mixtures[state].weights[index] for index, state, _ in live])
    shape = len(mixtures), max(len(pdf.weights) for pdf in mixtures)
    return _tabulate(columns, shape, (np.array(states), np.array(indices)), weights, means, variances)


def _tabulate(
    columns: Ints,
    shape: tuple[int, int],
    places: tuple[Ints, Ints],
    weights: Floats,
    means: Floats,
    variances: Floats,
) -> Stream:
    """Put each Gaussian at its place among [states, components]."""
    origin = means.mean(axis=0).astype(np.float32)
    means = means - origin
    constants = -0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
    terms = np.column_stack([constants, means / variances, -0.5 / variances]).astype(np.float32)
    unweighted = np.full(shape, LOWEST, np.float32)
    unweighted[places] = constants
    terms[:, 0] += np.log(weights).astype(np.float32)

    def table(shape: tuple[int, int], places: tuple[Ints, Ints]) -> np.ndarray:
        filled = np.zeros((*shape, terms.shape[1]), np.float32)
        filled[:, :, 0] = LOWEST
        filled[places] = terms
        return filled

    (states, slots), pieces = places, None
    counts = np.ones(shape[0], np.int64)
    np.maximum.at(counts, states, slots // _PIECE_COMPONENTS + 1)
    if 1.5 * _PIECE_COMPONENTS * counts.mean() < shape[1]:
        firsts, size = starts_of(counts).astype(np.int32), padded_size(int(counts.sum()))
        owners = np.searchsorted(np.cumsum(counts), np.arange(size), side="right").astype(np.int32)
        cut = table(
            (size, _PIECE_COMPONENTS),
            (firsts[states] + slots // _PIECE_COMPONENTS, slots % _PIECE_COMPONENTS),
        )
        pieces = Pieces(*cast(list[Array], [cut, owners, firsts, counts.astype(np.int32)]))
    arrays = cast(list[Array], [columns.astype(np.int32), origin, table(shape, places), unweighted])
    return GaussianStream._make([*arrays, pieces])


def in_blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    """[frames, dim] as pieces [time, 1, dim] of one shape, the last filled up with zeros."""
    for first in range(0, len(rows), _BLOCK_FRAMES):
        block = rows[first : first + _BLOCK_FRAMES].astype(np.float32)
        yield np.pad(block, [(0, _BLOCK_FRAMES - len(block)), (0, 0)])[:, None]


def score_frames(hmms: HmmSet | Emissions, utterances: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each utterance's float32 [frames, states] log likelihoods, in the order of `hmms.states`."""
    if not utterances:
        return []
    emissions = Emissions.of(hmms) if isinstance(hmms, HmmSet) else hmms
    ends, num_states = np.cumsum([len(frames) for frames in utterances]), emissions.stream_weights.shape[1]
    blocks = [emissions.scores(block) for block in in_blocks(np.concatenate(utterances))]
    scores = np.concatenate([*jax.device_get(blocks), np.zeros((0, 1, num_states), np.float32)])[:, 0]
    return np.split(scores, ends)[:-1]
