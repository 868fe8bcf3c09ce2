"""A set's models as graphs, and arc counts back as transition counts."""

import numpy as np

from senone.formats.hmm_set import HmmSet, State
from senone.graphs.graph import Floats, Graph, from_transitions
from senone.graphs.units import Units


def model_graphs(hmms: HmmSet) -> dict[str, Graph]:
    """By logical name. A node's class is the place of its state in `hmms.states`."""
    classes = {state: index for index, state in enumerate(hmms.states)}
    return {
        name: from_transitions(np.array([classes[state] for state in model.states]), model.transitions.array)
        for name, model in hmms.models.items()
    }


def hmm_units(hmms: HmmSet) -> Units:
    """Give a column to each of `hmms.states`, named as in `aa_s2` after its first use."""
    names: dict[State, str] = {}
    for name, model in hmms.models.items():
        for number, state in enumerate(model.states, 2):
            names.setdefault(state, f"{name}_s{number}")
    return Units(tuple(names.values()), model_graphs(hmms))


def transition_counts(hmms: HmmSet, arc_counts: Floats) -> dict[str, Floats]:
    """A matrix for each model, from counts for the arcs of all `model_graphs`, laid end to end."""
    counts, first = {}, 0
    for name, model in hmms.models.items():
        is_open = model.transitions.array > 0
        counts[name] = np.zeros(is_open.shape)
        counts[name][is_open] = arc_counts[first : first + is_open.sum()]
        first += is_open.sum()
    return counts
