"""CTC's graph for a graph of phones, be that a transcript or a whole vocabulary."""

from functools import cache

import numpy as np

from senone.graphs.expansion import INNER, Expansion
from senone.graphs.graph import NULL, Graph, GraphBuilder
from senone.graphs.units import Units


def with_blanks(phones: Graph, units: Units) -> Expansion:
    """Let blanks open the path and follow any phone. They must come between two equal phones.

    The classes of `phones` are numbers among the units' models. A null node is copied for each phone that can
    come both just before it and just after it, so that the copy can bar that phone.
    """
    assert units.blank is not None
    blank, columns = units.blank, [units.columns(phone)[0] for phone in units.models]
    classes, weights = phones.classes.tolist(), phones.weights.tolist()
    leaving: list[list[tuple[int, int]]] = [[] for _ in classes]
    for arc, (source, target) in enumerate(np.stack([phones.sources, phones.targets], 1).tolist()):
        leaving[source].append((arc, target))

    @cache
    def first_phones(node: int) -> frozenset[int]:
        if classes[node] != NULL:
            return frozenset([classes[node]])
        return frozenset().union(*(first_phones(target) for _, target in leaving[node]))

    builder, owners, origins = GraphBuilder(), [GraphBuilder.START], []
    copies = {(phones.end, NULL): GraphBuilder.END}
    waiting = [(GraphBuilder.START, GraphBuilder.START, NULL)]  # a new node, its owner and its barred phone

    def join(source: int, target: int, origin: int = INNER) -> None:
        builder.arc(source, target, 0.0 if origin == INNER else weights[origin])
        origins.append(origin)

    def add(column: int, owner: int, barred: int) -> int:
        owners.append(owner)
        waiting.append((node := builder.node(column), owner, barred))
        if column != NULL:
            join(node, node)
        return node

    def copy_of(owner: int, barred: int) -> int:
        if (owner, barred) not in copies:
            if (phone := classes[owner]) == NULL:
                copies[owner, barred] = add(NULL, owner, barred)
            else:
                copies[owner, barred] = label = add(columns[phone], owner, phone)
                join(label, add(blank, owner, NULL))
        return copies[owner, barred]

    join(GraphBuilder.START, add(blank, GraphBuilder.START, NULL))
    while waiting:
        node, owner, barred = waiting.pop()
        for arc, target in leaving[owner]:
            if barred not in first_phones(target):
                join(node, copy_of(target, NULL), arc)
            elif classes[target] == NULL:
                join(node, copy_of(target, barred), arc)
    graph = builder.build()
    places = (graph.classes == blank).astype(np.int64)  # a phone's label comes first, and then its blank
    return Expansion(graph, np.array([*owners, phones.end]), places, np.array(origins))
