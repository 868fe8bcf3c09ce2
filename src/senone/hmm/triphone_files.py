"""Tied-state triphones as the texts of HTK's files: the models, their tied list and the trees."""

from collections.abc import Sequence

import numpy as np

from senone.formats.hmm_set import Gaussian, HmmSet, Mixture, Model, State, Values
from senone.formats.hmm_writer import HmmWriter
from senone.formats.htk_strings import quote_string
from senone.formats.parameter_kind import ParameterKind
from senone.formats.trees import Forest, NamedTree, Tree, text_of_trees
from senone.graphs.contexts import context_name
from senone.hmm.tied_states import PhoneQuestions
from senone.hmm.triphones import Triphones

_EDGE = "!EDGE"
"""A question needs a name for an utterance's edge, although no model has it for a neighbour."""


def has_htk_names(hmms: Triphones) -> bool:
    """HTK would take a `-` or a `+` in a phone's name for the mark of a context."""
    return not {"-", "+"} & set("".join(hmms.phones))


def models_and_list(hmms: Triphones, kind: ParameterKind) -> tuple[str, str]:
    """Every context is listed, and those with the same states share the model of the first."""
    mixtures = hmms.mixtures
    gaussians = list(map(Gaussian, map(Values, mixtures.means), map(Values, mixtures.variances)))
    states = [State([Mixture(mixtures.weights[span], [*gaussians[span]])]) for span in mixtures.spans]
    transitions = [Values(hmms.transitions(phone)) for phone in range(len(hmms.phones))]
    found = HmmSet(kind, mixtures.means.shape[1:])
    found.macros |= {("t", f"T_{phone}"): each for phone, each in zip(hmms.phones, transitions, strict=True)}
    found.macros |= {("s", name): state for name, state in zip(hmms.units.names, states, strict=True)}

    physical: dict[tuple[int, ...], str] = {}
    lines, neighbours = [], [*hmms.phones, None]
    rows = hmms.senones.reshape(-1, hmms.senones.shape[-1]).tolist()
    for (left, phone, right), row in zip(np.ndindex(hmms.senones.shape[:3]), rows, strict=True):
        name = context_name(neighbours[left], hmms.phones[phone], neighbours[right])
        quoted = quote_string(name)
        if (first := physical.setdefault(tuple(row), quoted)) == quoted:
            found.macros["h", name] = found.models[name] = Model([states[n] for n in row], transitions[phone])
        lines.append(f"{quoted}\n" if first == quoted else f"{quoted} {first}\n")
    return HmmWriter(found).encode(found.macros).decode(), "".join(lines)


def trees_text(hmms: Triphones, questions: PhoneQuestions, trees: Sequence[Tree]) -> str:
    """There is a tree for each state of each phone, in that order, and its leaves are senones."""
    forest, names, leaves = Forest(), [*hmms.phones, _EDGE], list(hmms.units.names)
    for number, question in enumerate(questions, 1):
        patterns = (("{}-*", "*-{}+*", "*+{}")[side].format(names[n]) for side, n in np.argwhere(question))
        forest.questions[f"Q{number}"] = tuple(patterns) or (_EDGE,)
    for (phone, position), tree in zip(np.ndindex(hmms.stay.shape), trees, strict=True):
        forest.trees[hmms.phones[phone], position + 2] = NamedTree(tree, leaves)
    return text_of_trees(forest)
