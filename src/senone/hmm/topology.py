"""A set's models as graphs, and arc counts back as transition counts."""

import numpy as np

from senone.formats.hmm_set import HmmSet, Model, State, Values
from senone.graphs.graph import NULL, Floats, Graph, from_transitions
from senone.graphs.units import Units


def physical_graphs(hmms: HmmSet) -> dict[Model, Graph]:
    """Give each model in use once. A node's class is the place of its state in `hmms.states`."""
    classes = {state: index for index, state in enumerate(hmms.states)}
    shapes: dict[Values, Graph] = {}
    graphs = {}
    for model in dict.fromkeys(hmms.models.values()):
        nodes = np.array([NULL, *map(classes.__getitem__, model.states), NULL])
        if not (shape := shapes.get(model.transitions)):
            shape = shapes[model.transitions] = from_transitions(nodes[1:-1], model.transitions.array)
        graphs[model] = Graph(nodes, shape.sources, shape.targets, shape.weights)
    return graphs


def model_graphs(hmms: HmmSet) -> dict[str, Graph]:
    """Give the `physical_graphs` by logical name."""
    graphs = physical_graphs(hmms)
    return {name: graphs[model] for name, model in hmms.models.items()}


def hmm_units(hmms: HmmSet) -> Units:
    """Give a column to each of `hmms.states`, named as in `aa_s2` after its first use."""
    names: dict[State, str] = {}
    for name, model in hmms.models.items():
        for number, state in enumerate(model.states, 2):
            names.setdefault(state, f"{name}_s{number}")
    return Units(tuple(names.values()), model_graphs(hmms))


def transition_counts(graphs: dict[Model, Graph], arc_counts: Floats) -> dict[Model, Floats]:
    """Give each model a matrix, from counts for the arcs of its `physical_graphs`, laid end to end."""
    counts, first = {}, 0
    for model, graph in graphs.items():
        counts[model] = np.zeros(model.transitions.array.shape)
        counts[model][graph.sources, graph.targets] = arc_counts[first : first + len(graph.sources)]
        first += len(graph.sources)
    return counts
