"""The one forced aligner, for Gaussian, hybrid and CTC models alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from senone.core.progress import Advance, ignore_advance
from senone.formats.dictionary import Dictionary
from senone.graphs.blanks import with_blanks
from senone.graphs.graph import NULL, GraphBuilder, Ints
from senone.graphs.lexicon import Lexicon
from senone.graphs.phone_loop import NO_PHONE
from senone.graphs.units import Units
from senone.search.bands import Beam
from senone.search.batches import Emit
from senone.search.viterbi import best_paths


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
    beam: Beam = None,
) -> list[Aligned | None]:
    """Force each utterance through its words, or give None where it has too few frames for them.

    The utterances are `[frames, columns]` scores, or frames from which `emit` makes those.
    """
    words = (word for transcript in transcripts for word in transcript)
    lexicon = Lexicon(units.contexts or units.models, dictionary, words)
    networks = list(map(lexicon.transcript_network, transcripts))
    searched = [
        each.states if units.blank is None else with_blanks(each.models.graph, units) for each in networks
    ]
    paths = best_paths([each.graph for each in searched], utterances, emit, advance, beam)

    found: list[Aligned | None] = []
    for network, states, path in zip(networks, searched, paths, strict=True):
        if path is None:
            found.append(None)
            continue
        graph = states.graph
        nodes = graph.targets[path.arcs]
        nodes = nodes[graph.classes[nodes] != NULL]
        firsts = np.flatnonzero(np.diff(nodes, prepend=GraphBuilder.START))
        taken = states.outer_nodes[nodes[firsts]]
        begins = np.diff(taken, prepend=GraphBuilder.START) != 0
        phones = np.where(begins, network.models.graph.classes[taken], NO_PHONE)
        found.append(
            Aligned(firsts, graph.classes[nodes[firsts]], phones, network.models.outer_nodes[taken] - 1)
        )
    return found
