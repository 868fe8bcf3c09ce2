"""Graphs for phone recognition: any string of phones, weighted by an n-gram."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from senone.graphs.expansion import Expansion
from senone.graphs.graph import Floats, Graph, GraphBuilder, Ints
from senone.graphs.ngram import Context, NGram

NO_PHONE = -1


@dataclass(frozen=True, eq=False)
class PhoneLoop:
    graph: Graph
    """Its weights are the models' own transitions."""
    language_scores: Floats
    """[arcs] The n-gram's natural log probabilities."""
    phones: Ints
    """[arcs] The phone that each arc begins, or NO_PHONE."""

    def weighted(self, lm_weight: float, insertion_penalty: float) -> Graph:
        """As with HVite's `-s` and `-p`: the penalty is added for each phone; a positive one favours them."""
        extra = lm_weight * self.language_scores + insertion_penalty * (self.phones != NO_PHONE)
        return replace(self.graph, weights=self.graph.weights + extra)


def hmm_loop(ngram: NGram, classes: Sequence[int], expand: Callable[[Graph], Expansion]) -> PhoneLoop:
    """`expand` puts in the HMM of `classes[p]` for phone `p`, once for each history that ends in `p`."""
    loop = _Loop(ngram, classes)
    for context, phone, log_probability in loop.successors():
        loop.enter(loop.leaving[context], context, phone, log_probability)
    outer = loop.build()
    states = expand(outer.graph)
    return PhoneLoop(
        states.graph, states.on_arcs(outer.language_scores, 0.0), states.on_arcs(outer.phones, NO_PHONE)
    )


def ctc_loop(ngram: NGram, classes: Sequence[int], blank: int) -> PhoneLoop:
    """`classes[p]` is the network's output for phone `p`. A phone follows itself only after a blank."""
    loop = _Loop(ngram, classes)
    blanks = {}
    for context, node in loop.nodes.items():
        blanks[context] = pause = loop.builder.node(blank)
        if node != GraphBuilder.START:
            loop.arc(node, node)
        loop.arc(node, pause)
        loop.arc(pause, pause)
        loop.arc(pause, loop.leaving[context])
    for context, phone, log_probability in loop.successors():
        source = blanks[context] if phone == context[-1] != ngram.boundary else loop.leaving[context]
        loop.enter(source, context, phone, log_probability)
    return loop.build()


class _Loop:
    """A node for the last phone of each context, followed by a null node that may back off.

    Contexts of one symbol list every successor, so the last phone is never forgotten.
    """

    def __init__(self, ngram: NGram, classes: Sequence[int]) -> None:
        self.ngram, self.builder = ngram, GraphBuilder()
        self.language_scores: list[float] = []
        self.phones: list[int] = []
        longer = [context for context in ngram.probabilities if len(context) > 1]
        self.nodes: dict[Context, int] = {(ngram.boundary,): GraphBuilder.START}
        for context in [(phone,) for phone in range(ngram.boundary)] + longer:
            self.nodes[context] = self.builder.node(classes[context[-1]])
        self.leaving = {context: self.builder.node() for context in self.nodes}
        for context, node in self.nodes.items():
            self.arc(node, self.leaving[context])
        for context in longer:
            self.arc(self.leaving[context], self.leaving[context[1:]], np.log(ngram.backoffs[context]))

    def successors(self) -> Iterator[tuple[Context, int, float]]:
        for context in self.nodes:
            log_probabilities = np.log(self.ngram.distribution(context)).tolist()
            everything = range(self.ngram.boundary + 1)
            for phone in sorted({*self.ngram.seen[context], context[-1]}) if context[1:] else everything:
                yield context, phone, log_probabilities[phone]

    def enter(self, source: int, context: Context, phone: int, log_probability: float) -> None:
        if phone == self.ngram.boundary:
            self.arc(source, GraphBuilder.END, log_probability)
        else:
            self.arc(source, self.nodes[self.ngram.context_of((*context, phone))], log_probability, phone)

    def arc(self, source: int, target: int, log_probability: float = 0.0, phone: int = NO_PHONE) -> None:
        self.builder.arc(source, target)
        self.language_scores.append(log_probability)
        self.phones.append(phone)

    def build(self) -> PhoneLoop:
        return PhoneLoop(self.builder.build(), np.array(self.language_scores), np.array(self.phones))
