"""Copying each node of a graph of phones once for each pair of neighbours that it can have."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.graphs.expansion import INNER
from senone.graphs.graph import NULL, Graph, Ints, runs, starts_of

Bools = NDArray[np.bool_]


class ContextCopies(NamedTuple):
    graph: Graph
    """Its classes are still phones, and it has the original's paths."""
    lefts: Ints
    """[nodes] Each copy of a phone has this phone before it, or the edge."""
    rights: Ints
    nodes: Ints
    """[nodes] Each node came from this node of the original."""
    arcs: Ints
    """[arcs] Each arc came from this arc of the original, or is `INNER`."""


class _Sets:
    """Each node has a set of contexts, which is a row of `members`."""

    def __init__(self, members: Bools) -> None:
        self.width, self.keys = members.shape[1], np.flatnonzero(members)
        self.sizes = np.bincount(self.keys // self.width, minlength=len(members))
        self.firsts = starts_of(self.sizes)

    def member(self, nodes: Ints, places: Ints) -> Ints:
        return self.keys[self.firsts[nodes] + places] % self.width

    def place(self, nodes: Ints, members: Ints) -> Ints:
        """Give the place of each member in its node's set. A set of one stands for every context."""
        found = np.searchsorted(self.keys, nodes * self.width + members) - self.firsts[nodes]
        return np.where(self.sizes[nodes] > 1, found, 0)


def copy_for_contexts(
    phones: Graph, takes_left: Bools, takes_right: Bools, is_transparent: Bools
) -> ContextCopies:
    """Give a graph in which every node knows the phones on both sides. Each array has an entry a phone.

    Context passes through null nodes and transparent phones. The index of the edge of the utterance comes
    after the last phone's, or is -1. It also serves a phone that takes no context on that side.
    """
    edge, size = len(is_transparent), len(phones.classes)
    passes = np.append(is_transparent, True)[phones.classes]
    passes[[0, -1]] = False
    gives, nodes = np.flatnonzero(~passes), np.arange(size)
    if np.array_equal(np.sort(phones.sources), nodes[:-1]) and (phones.targets == phones.sources + 1).all():
        # Most transcripts are chains, which need no copies.
        before = gives[np.searchsorted(gives, nodes) - 1]
        after = gives[np.searchsorted(gives, nodes, "right") % len(gives)]
        return ContextCopies(phones, phones.classes[before], phones.classes[after], nodes, nodes[:-1])
    given = np.zeros((size, edge + 1), bool)
    given[gives, phones.classes[gives]] = True  # NULL, at the graph's ends, picks the edge

    def sets(sources: Ints, targets: Ints, takes: Bools) -> tuple[_Sets, _Sets]:
        """Give the contexts that each node hands on, and those that it has a copy for."""
        arriving = _arriving(sources, targets, given, passes)
        handed = np.where(passes[:, None], arriving, given)
        arriving[~passes & ~np.append(takes, False)[phones.classes]] = np.arange(edge + 1) == edge
        return _Sets(handed), _Sets(arriving)

    lasts, lefts = sets(phones.sources, phones.targets, takes_left)
    nexts, rights = sets(phones.targets, phones.sources, takes_right)

    # A phone's copies lie between null ports: one for each left context, and one for each right one.
    # Arcs join the ports, so that they are not multiplied by the contexts on the phone's other side.
    counts = lefts.sizes * rights.sizes
    has_ports = ~passes & (counts != 1)
    sizes = counts + has_ports * (lefts.sizes + rights.sizes)
    entries = starts_of(sizes)
    exits = entries + sizes - rights.sizes

    owners, left, right = _products(lefts.sizes, rights.sizes)
    copies = runs(entries + has_ports * lefts.sizes, counts)
    classes, left_phones, right_phones = np.full((3, sizes.sum()), NULL)
    classes[copies] = phones.classes[owners]
    left_phones[copies], right_phones[copies] = lefts.member(owners, left), rights.member(owners, right)
    ported = has_ports[owners]
    entry_ports, exit_ports = (entries[owners] + left)[ported], (exits[owners] + right)[ported]

    arcs, last_places, next_places = _products(lasts.sizes[phones.sources], nexts.sizes[phones.targets])
    sources, targets = phones.sources[arcs], phones.targets[arcs]
    before, after = lasts.member(sources, last_places), nexts.member(targets, next_places)
    leaving, entering = rights.place(sources, after), lefts.place(targets, before)
    leaving += np.where(
        passes[sources], entries[sources] + last_places * rights.sizes[sources], exits[sources]
    )
    entering = entries[targets] + np.where(
        passes[targets], entering * rights.sizes[targets] + next_places, entering
    )
    added = (0, 2 * len(entry_ports))
    graph = Graph(
        classes,
        np.concatenate([leaving, entry_ports, copies[ported]]),
        np.concatenate([entering, copies[ported], exit_ports]),
        np.pad(phones.weights[arcs], added),
    )
    origins = np.repeat(nodes, sizes), np.pad(arcs, added, constant_values=INNER)
    return ContextCopies(graph, left_phones, right_phones, *origins)


def _arriving(sources: Ints, targets: Ints, given: Bools, passes: Bools) -> Bools:
    """Give [nodes, contexts]: those that reach each node along these arcs, from the nodes that give them."""
    size, width = given.shape
    onward, fan_out = targets[np.argsort(sources, kind="stable")], np.bincount(sources, minlength=size)
    first_out, arrived, keys = starts_of(fan_out), np.zeros(given.size, bool), np.flatnonzero(given)
    while len(keys):
        nodes, contexts = np.divmod(keys, width)
        keys = onward[runs(first_out[nodes], fan_out[nodes])] * width + np.repeat(contexts, fan_out[nodes])
        keys = keys[~arrived[keys]]
        arrived[keys] = True
        keys = np.unique(keys[passes[keys // width]])
    return arrived.reshape(size, width)


def _products(first_sizes: Ints, second_sizes: Ints) -> tuple[Ints, Ints, Ints]:
    """Give every pair of places in each row's two sets: the row, and the two places."""
    counts = first_sizes * second_sizes
    pairs = runs(np.zeros_like(counts), counts)
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, *np.divmod(pairs, second_sizes[rows])
