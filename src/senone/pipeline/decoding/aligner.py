"""The one forced aligner, for Gaussian, hybrid and CTC models alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from senone.core.progress import Advance, ignore_advance
from senone.formats.dictionary import Dictionary
from senone.graphs.graph import NULL, Graph, GraphBuilder, Ints
from senone.graphs.lexicon import Lexicon
from senone.graphs.units import Units
from senone.search.batches import Emit
from senone.search.viterbi import best_paths

NO_PHONE = -1


class Aligned(NamedTuple):
    """An utterance's path through its transcript. Each array has an entry for each state on that path."""

    first_frames: Ints
    columns: Ints
    phones: Ints
    """A state that begins a phone has that phone's number among the units' models. Others have `NO_PHONE`."""
    words: Ints
    """Each state has the place of its word in the transcript."""


def align(
    units: Units,
    dictionary: Dictionary,
    transcripts: Sequence[Sequence[str]],
    utterances: Sequence[np.ndarray],
    emit: Emit | None = None,
    advance: Advance = ignore_advance,
) -> list[Aligned | None]:
    """Force each utterance through its words, or give None where it has too few frames for them.

    The utterances are `[frames, columns]` scores, or frames from which `emit` makes those.
    """
    words = (word for transcript in transcripts for word in transcript)
    lexicon = Lexicon(units.contexts or units.models, dictionary, words)
    networks = list(map(lexicon.transcript_network, transcripts))
    searched = [
        (each.states.graph, each.states.outer_nodes)
        if units.blank is None
        else _with_blanks(each.models.graph, units)
        for each in networks
    ]
    paths = best_paths([graph for graph, _ in searched], utterances, emit, advance)

    found: list[Aligned | None] = []
    for network, (graph, phone_nodes), path in zip(networks, searched, paths, strict=True):
        if path is None:
            found.append(None)
            continue
        nodes = graph.targets[path.arcs]
        nodes = nodes[graph.classes[nodes] != NULL]
        firsts = np.flatnonzero(np.diff(nodes, prepend=GraphBuilder.START))
        taken = phone_nodes[nodes[firsts]]
        begins = np.diff(taken, prepend=GraphBuilder.START) != 0
        phones = np.where(begins, network.models.graph.classes[taken], NO_PHONE)
        found.append(
            Aligned(firsts, graph.classes[nodes[firsts]], phones, network.models.outer_nodes[taken] - 1)
        )
    return found


def _with_blanks(phones: Graph, units: Units) -> tuple[Graph, Ints]:
    """Give CTC's graph for a graph of phones, and the node there that each new node is a part of.

    Blanks may follow any phone, and must come between two equal ones.
    """
    columns = [units.columns(phone)[0] for phone in units.models]
    builder, owners = GraphBuilder(), [GraphBuilder.START]

    def add(column: int, owner: int) -> int:
        owners.append(owner)
        builder.arc(node := builder.node(column), node)
        return node

    assert units.blank is not None
    # Each node of `phones` has the new nodes that lead to it, with their columns and the weight on the way.
    leading: list[list[tuple[int, int, float]]] = [[] for _ in phones.classes]
    builder.arc(builder.START, opening := add(units.blank, builder.START))
    leading[0] = [(builder.START, NULL, 0.0), (opening, units.blank, 0.0)]
    arcs = sorted(zip(phones.targets.tolist(), phones.sources.tolist(), phones.weights.tolist(), strict=True))
    for target, source, weight in arcs:
        reaching = [(node, column, before + weight) for node, column, before in leading[source]]
        if phones.classes[target] == NULL:
            leading[target] += reaching
            continue
        own = columns[phones.classes[target]]  # a lexicon gives a phone's node just one arc
        label, blank = add(own, target), add(units.blank, target)
        builder.arc(label, blank)
        for node, column, total in reaching:
            if column != own:
                builder.arc(node, label, total)
        leading[target] = [(label, own, 0.0), (blank, units.blank, 0.0)]
    for node, _, total in leading[-1]:
        builder.arc(node, builder.END, total)
    return builder.build(), np.array([*owners, phones.end])
