"""Context-dependent models, and the expansion of a graph of phones into their states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from senone.core.errors import SenoneError, first_few
from senone.formats.label_file import context_name
from senone.graphs.context_copies import Bools, ContextCopies, copy_for_contexts
from senone.graphs.expansion import INNER, Expansion, Parts
from senone.graphs.graph import NULL, Graph, Ints, chain, starts_of
from senone.graphs.merging import merge_equivalent
from senone.graphs.null_nodes import without

EDGE = -1
"""This index of a context stands for the start or the end of an utterance."""
NO_MODEL = -1


@dataclass(frozen=True, eq=False)
class Contexts:
    """Every phone has a model for each pair of neighbours.

    A phone such as `sil`, which has one model throughout, is still a context for its neighbours.
    """

    phones: tuple[str, ...]
    table: Ints
    """[phones + 1, phones, phones + 1] Left, centre and right give a model's number, or `NO_MODEL`."""
    models: Sequence[Graph]
    """Their nodes read the columns of the tied states."""
    transparent: tuple[str, ...] = ()
    """Context passes over these phones, as over HTK's `sp`."""

    @classmethod
    def of_states(cls, transitions: Mapping[str, Graph], columns: Ints) -> "Contexts":
        """Make the models from each phone's HMM, and its tied states [left, centre, right, states]."""
        table, models = np.empty(columns.shape[:3], np.int64), list[Graph]()
        for phone, hmm in enumerate(transitions.values()):
            rows = columns[:, phone].reshape(-1, columns.shape[-1])
            keys = np.zeros(len(rows), np.int64)
            for state in rows.T:  # much faster than sorting whole rows
                _, firsts, keys = np.unique(keys * (state.max() + 1) + state, True, True)
            table[:, phone] = len(models) + keys.reshape(len(table), -1)
            classes = np.pad(rows[firsts], [(0, 0), (1, 1)], constant_values=NULL).astype(np.int64)
            models += [Graph(each, hmm.sources, hmm.targets, hmm.weights) for each in classes]
        return cls(tuple(transitions), table, models)

    def models_of(self, phone: int) -> list[Graph]:
        """Give the models that a phone has in any context."""
        return [self.models[number] for number in np.unique(self.table[:, phone]) if number != NO_MODEL]

    def along(self, phones: Ints) -> Ints:
        """Give the number of the model of each phone of an utterance."""
        return self._copies(chain(phones)).graph.classes[1:-1]

    def expand(self, phones: Graph) -> Expansion:
        """Put the states of its models in place of each phone. This is quick, and keeps a chain a chain."""
        copies = self._copies(phones)
        return self._states(copies.graph, copies.nodes, copies.arcs)

    def expand_compactly(self, phones: Graph) -> Expansion:
        """Expand, and then let models share all the states that they can. This suits a decoding graph."""
        copies = self._copies(phones)
        models = merge_equivalent(copies.graph, copies.nodes, copies.arcs)
        states = self._states(models.graph, copies.nodes[models.nodes], copies.arcs[models.arcs])

        # A model's own entry and exit would hide from the merging what its states have in common.
        graph, is_outer = states.graph, states.outer_arcs != INNER
        is_spare = (graph.classes == NULL) & np.repeat(
            models.graph.classes != NULL, self._sizes(models.graph)
        )
        is_spare[graph.sources[is_outer]] = is_spare[graph.targets[is_outer]] = False
        direct = without(graph, is_spare)
        outer_nodes, inner_nodes = states.outer_nodes[~is_spare], states.inner_nodes[~is_spare]
        outer_arcs = states.outer_arcs[direct.route_arcs[starts_of(direct.route_lengths)]]

        graph, nodes, arcs = merge_equivalent(direct.graph, inner_nodes, outer_arcs)
        return Expansion(graph, outer_nodes[nodes], inner_nodes[nodes], outer_arcs[arcs])

    def _sizes(self, models: Graph) -> Ints:
        return self._parts.num_nodes[models.classes]

    def _states(self, models: Graph, outer_nodes: Ints, outer_arcs: Ints) -> Expansion:
        states = self._parts.expand(models)
        return Expansion(
            states.graph,
            outer_nodes[states.outer_nodes],
            states.inner_nodes,
            states.on_arcs(outer_arcs, INNER),
        )

    def _copies(self, phones: Graph) -> ContextCopies:
        """Give the copies of the phones, with the numbers of their models for classes."""
        copies = copy_for_contexts(phones, *self._habits)
        nodes = np.flatnonzero(copies.graph.classes != NULL)
        lefts, centres, rights = copies.lefts[nodes], copies.graph.classes[nodes], copies.rights[nodes]
        classes = copies.graph.classes.copy()
        classes[nodes] = self.table[lefts, centres, rights]
        if (missing := classes[nodes] == NO_MODEL).any():
            names = [*self.phones, None]
            triples = np.unique(np.column_stack([lefts, centres, rights])[missing], axis=0).tolist()
            needed = [context_name(names[left], self.phones[c], names[right]) for left, c, right in triples]
            raise SenoneError(f"the model list lacks {len(needed)} of the contexts: {first_few(needed)}")
        return copies._replace(graph=replace(copies.graph, classes=classes))

    @cached_property
    def _habits(self) -> tuple[Bools, Bools, Bools]:
        """Tell for each phone if its left context matters, if its right does, and if it is transparent."""
        return (
            (self.table != self.table[:1]).any(axis=(0, 2)),
            (self.table != self.table[:, :, :1]).any(axis=(0, 2)),
            np.array([phone in self.transparent for phone in self.phones], bool),
        )

    @cached_property
    def _parts(self) -> Parts:
        return Parts(self.models)

    def stored(self) -> dict[str, Any]:
        """Give a JSON object from which `restore` makes these contexts. Models share their transitions."""
        numbers: dict[tuple[tuple[float, ...], ...], int] = {}
        models = []
        for model in self.models:
            arcs = tuple(tuple(each.tolist()) for each in (model.sources, model.targets, model.weights))
            models.append([numbers.setdefault(arcs, len(numbers)), *model.classes.tolist()])
        plain = {"phones": self.phones, "table": self.table.tolist(), "transparent": self.transparent}
        return plain | {"transitions": list(numbers), "models": models}

    @classmethod
    def restore(cls, plain: Mapping[str, Any]) -> "Contexts":
        transitions = [list(map(np.array, arcs)) for arcs in plain["transitions"]]
        models = [Graph(np.array(classes), *transitions[number]) for number, *classes in plain["models"]]
        return cls(tuple(plain["phones"]), np.array(plain["table"]), models, tuple(plain["transparent"]))
