"""Context expansion, against every phone string spelt out one at a time."""

import itertools
import json

import numpy as np
import pytest

from senone.core.errors import SenoneError
from senone.formats.dictionary import Pronunciation
from senone.formats.slf import Arc, Lattice
from senone.graphs.contexts import NO_MODEL, Contexts
from senone.graphs.expansion import INNER
from senone.graphs.graph import NULL, Graph, chain, from_transitions
from senone.graphs.ngram import estimate_ngram
from senone.graphs.phone_loop import NO_PHONE
from senone.graphs.units import Units
from senone.pipeline.decoding import Decoder
from senone.pipeline.decoding.aligner import align
from senone.pipeline.decoding.words import WordNetwork
from senone.pipeline.decoding_settings import DecodingMethod, DecodingSettings, DecodingWeights

PHONES = ("a", "b", "sil", "sp")
MOVES = np.array([[0, 1, 0, 0], [0, 0.6, 0.4, 0], [0, 0, 0.3, 0.7], [0, 0, 0, 0]])
TEE = np.array([[0, 0.5, 0, 0.5], [0, 0.2, 0.8, 0], [0, 0.1, 0.4, 0.5], [0, 0, 0, 0]])


def tied(seed, phones=PHONES):
    """Each state of a and b has two columns, which its contexts choose at random."""
    size = len(phones)
    choices = np.random.default_rng(seed).integers(2, size=(size + 1, size, size + 1, 2))
    choices[:, 2:] = 0
    columns = 4 * np.arange(size)[:, None, None] + 2 * np.arange(2) + choices
    hmms = {phone: from_transitions(np.arange(2), TEE if phone == "sp" else MOVES) for phone in phones}
    made = Contexts.of_states(hmms, columns)
    return Contexts(phones, made.table, made.models, ("sp",)), columns


def spelt(columns, string):
    """Give each phone's columns, by looking to both sides of it."""
    for place, phone in enumerate(string):
        left = next((each for each in string[:place][::-1] if each != 3), -1)
        right = next((each for each in string[place + 1 :] if each != 3), -1)
        yield columns[left, phone, right].tolist()


def walks(graph, most):
    """Give the arcs of every path that takes at most so many nodes that are not null."""
    stack = [(0, (), 0)]
    while stack:
        node, arcs, taken = stack.pop()
        if node == graph.end:
            yield arcs
        for arc in np.flatnonzero(graph.sources == node).tolist():
            target = graph.targets[arc]
            if (now := taken + (graph.classes[target] != NULL)) <= most:
                stack.append((target, (*arcs, arc), now))


def classes_on(graph, arcs):
    return [each for each in graph.classes[graph.targets[list(arcs)]].tolist() if each != NULL]


def random_phone_graph(rng):
    """Only a, b and sil loop back, so that the paths of a few frames can be listed."""
    classes = np.array([NULL, *rng.choice([NULL, NULL, 0, 0, 1, 1, 2, 3], 6), NULL])
    arcs = [(s, t) for s in range(7) for t in range(s + 1, 8) if rng.random() < 0.4]
    arcs += [(s, rng.integers(1, s + 1)) for s in range(1, 7) if classes[s] in (0, 1, 2)]
    return Graph(classes, *np.array([*arcs, (0, 7)]).T, rng.normal(size=len(arcs) + 1))


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("method", [Contexts.expand, Contexts.expand_compactly])
def test_an_expansion_has_exactly_the_paths_of_its_phone_strings(seed, method):
    contexts, columns = tied(seed)
    phones, frames = random_phone_graph(np.random.default_rng(seed)), 6
    expansion = method(contexts, phones)
    graph = expansion.graph
    got = sorted(
        (
            [arc for arc in expansion.outer_arcs[list(arcs)].tolist() if arc != INNER],
            classes_on(graph, arcs),
            round(graph.weights[list(arcs)].sum(), 8),
        )
        for arcs in walks(graph, frames)
    )

    want = []
    free_sp = Graph(np.where(phones.classes == 3, NULL, phones.classes), *list(vars(phones).values())[1:])
    for arcs in walks(free_sp, frames // 2):
        string = classes_on(phones, arcs)
        so_far = [([], phones.weights[list(arcs)].sum())]
        for phone, states in zip(string, spelt(columns, string), strict=True):
            hmm = from_transitions(np.array(states), TEE if phone == 3 else MOVES)
            ways = [(classes_on(hmm, way), hmm.weights[list(way)].sum()) for way in walks(hmm, frames)]
            so_far = [(a + b, x + y) for a, x in so_far for b, y in ways if len(a + b) <= frames]
        want += [(list(arcs), classes, round(weight, 8)) for classes, weight in so_far]
    assert got == sorted(want)


def test_a_chain_stays_a_chain():
    contexts, columns = tied(0)
    string = [2, 0, 1, 3, 1, 0, 3, 2]
    graph = contexts.expand(chain(np.array(string))).graph
    assert graph.classes[graph.classes != NULL].reshape(-1, 2).tolist() == list(spelt(columns, string))
    models = [contexts.models[number].classes[1:-1].tolist() for number in contexts.along(np.array(string))]
    assert models == list(spelt(columns, string))


def test_a_missing_context_is_named_only_if_it_is_needed():
    contexts, _ = tied(0)
    contexts.table[2, 0, 1] = NO_MODEL
    contexts.expand(chain(np.array([2, 0, 0, 1])))
    with pytest.raises(SenoneError, match=r"sil-a\+b"):
        contexts.expand(chain(np.array([2, 0, 3, 1])))


def tied_units(seed):
    contexts, columns = tied(seed, PHONES[:3])
    units = Units.of_contexts([f"state{column}" for column in range(12)], contexts)
    return Units.restore(json.loads(json.dumps(units.stored()))), columns


def best_score(states, scores):
    """Force the frames through phones of two states, by plain dynamic programming."""
    stay, go = np.log(np.tile([[0.6, 0.3], [0.4, 0.7]], len(states)))
    emitted = scores[:, np.ravel(states)]
    best = np.where(np.arange(len(stay)) == 0, emitted[0], -np.inf)
    for frame in emitted[1:]:
        best = np.maximum(best + stay, np.append(-np.inf, (best + go)[:-1])) + frame
    return best[-1] + go[-1]


SENTENCES = [[2, 0, 1, 2], [2, 1, 1, 0], [0, 2], [1, 0, 0, 2, 1]]


def test_the_decoder_finds_the_best_phone_string():
    units, columns = tied_units(1)
    text = [[PHONES[phone] for phone in sentence] for sentence in SENTENCES]
    decoder, bigram = Decoder.for_units(units, text, DecodingSettings()), estimate_ngram(SENTENCES, 3, 2)
    utterances = list(np.random.default_rng(0).normal(0, 3, (12, 9, 12)).astype(np.float32))
    strings = [each for size in range(1, 5) for each in itertools.product(range(3), repeat=size)]

    def total(string, scores):
        language = sum(np.log(bigram.distribution((a,))[b]) for a, b in itertools.pairwise([3, *string, 3]))
        return best_score(list(spelt(columns, string)), scores) + 1.5 * language + 2 * len(string)

    for scores, found in zip(utterances, decoder.decode(utterances, DecodingWeights(1.5, 2)), strict=True):
        best = max(strings, key=lambda string: total(string, scores))
        assert [segment.name for segment in found] == [PHONES[phone] for phone in best]


def test_the_word_decoder_finds_the_best_word_string():
    units, columns = tied_units(4)
    ways = {"A": [((0,), 0.7), ((0, 2), 0.3)], "AB": [((0, 1), 1.0)], "BB": [((1, 1), 0.4), ((1, 0), 0.6)]}
    language = {"A": -1.0, "AB": -0.4, "BB": -1.7}
    dictionary = {
        word: tuple(Pronunciation(word, tuple(PHONES[p] for p in way), word, chance) for way, chance in each)
        for word, each in ways.items()
    }
    arcs = [arc for node, word in enumerate(ways, 3) for arc in (Arc(1, node, language[word]), Arc(node, 1))]
    lattice = Lattice((None, None, None, *ways), (Arc(0, 1), Arc(1, 2), *arcs))
    decoder = WordNetwork(lattice, dictionary).decoder(units, DecodingSettings())
    utterances = list(np.random.default_rng(1).normal(0, 3, (12, 9, 12)).astype(np.float32))
    choices = [(word, *way) for word in ways for way in ways[word]]
    sentences = [each for size in range(1, 5) for each in itertools.product(choices, repeat=size)]
    sentences = [each for each in sentences if sum(len(way) for _, way, _ in each) <= 4]

    def total(sentence, scores):
        string = [phone for _, way, _ in sentence for phone in way]
        words = sum(2 * language[word] + np.log(chance) + 1 for word, _, chance in sentence)
        return best_score(list(spelt(columns, string)), scores) + words

    for scores, found in zip(utterances, decoder.decode(utterances, DecodingWeights(2, 1)), strict=True):
        best = max(sentences, key=lambda sentence: total(sentence, scores))
        assert [segment.name for segment in found] == [word for word, _, _ in best]


def test_the_models_of_a_phone_loop_share_their_states():
    """With first states that look left and last ones that look right, a loop needs each state just once."""
    size = 6
    left, centre, right = np.indices((size + 1, size, size + 1))
    columns = np.stack([4 * centre + left % 2, 4 * centre + 2 + right % 2], axis=-1)
    contexts = Contexts.of_states(dict.fromkeys("abcdef", from_transitions(np.arange(2), MOVES)), columns)
    units = Units.of_contexts(list(map(str, range(4 * size))), contexts)
    classes = Decoder.for_units(units, ["abcdef"], DecodingSettings()).loop.graph.classes
    assert sorted(classes[classes != NULL]) == list(range(4 * size))


def spoken(columns, string):
    """Give two frames for each state of the string, and their columns."""
    states = np.ravel(list(spelt(columns, string)))
    return 20 * np.eye(12, dtype=np.float32)[np.repeat(states, 2)], states


@pytest.mark.parametrize("settings", [{"ngram_order": 3}, {"method": DecodingMethod.GREEDY}])
def test_other_decoders_read_tied_states(settings):
    units, columns = tied_units(2)
    text = [[PHONES[phone] for phone in sentence] for sentence in SENTENCES]
    decoder = Decoder.for_units(units, text, DecodingSettings(**settings))
    (found,) = decoder.decode([spoken(columns, [1, 0, 2, 0, 1])[0]], DecodingWeights(1, 0), 1)
    assert [each[:3] for each in found] == [
        (p, 4 * n, 4 * n + 4) for n, p in enumerate(["b", "a", "sil", "a", "b"])
    ]


def test_the_aligner_chooses_pronunciations_and_their_contexts():
    units, columns = tied_units(3)
    ways = {"X": [("a", "b"), ("a",)], "Y": [("b",), ("b", "sil")]}
    dictionary = {word: tuple(Pronunciation(word, each, word) for each in ways[word]) for word in ways}
    string = [0, 1, 2, 0, 1, 1]
    scores, states = spoken(columns, string)
    (found,) = align(units, dictionary, [["X", "Y", "X", "Y"]], [scores])
    assert found.columns.tolist() == states.tolist()
    assert found.phones[found.phones != NO_PHONE].tolist() == string
    assert found.words.tolist() == np.repeat([0, 1, 1, 2, 2, 3], 2).tolist()

    counted, sentences = units.counted([[(column, 2) for column in spoken(columns, [0, 0, 2])[1]]])
    assert (sentences, counted.phones, counted.contexts) == (
        [["a", "a", "sil"]],
        ("a", "sil"),
        units.contexts,
    )
