"""The forced aligner and CTC's decoder of words against every labelling of a few frames."""

from itertools import groupby, product

import numpy as np
import pytest

from senone.core.segment import Segment
from senone.corpora.corpus import Corpus, Utterance
from senone.formats.dictionary import Pronunciation
from senone.graphs.phone_loop import NO_PHONE
from senone.graphs.units import Units
from senone.pipeline.decoding.aligner import align
from senone.pipeline.decoding.words import WordNetwork
from senone.pipeline.decoding_settings import DecodingSettings, DecodingWeights

WAYS = {"x": [("a", 0.7), ("ab", 0.3)], "gap": [("", 0.5), ("b", 0.5)], "y": [("ba", 1.0)]}
DICTIONARY = {word: tuple(Pronunciation(word, tuple(way), "", p) for way, p in WAYS[word]) for word in WAYS}


def spoken(columns, blank):
    return "".join("ab"[column] for column, _ in groupby(columns) if column != blank)


@pytest.mark.parametrize("seed", range(4))
def test_ctc_takes_the_best_path_that_spells_the_words(seed):
    scores, words = np.random.default_rng(seed).normal(0, 2, (7, 3)).astype(np.float32), ["x", "gap", "y"]
    chances = {}
    for ways in product(*(WAYS[word] for word in words)):
        phones = "".join(way for way, _ in ways)
        chances[phones] = max(chances.get(phones, 0), np.prod([p for _, p in ways]))
    best = max(
        (columns for columns in product(range(3), repeat=7) if spoken(columns, 2) in chances),
        key=lambda columns: scores[range(7), columns].sum() + np.log(chances[spoken(columns, 2)]),
    )
    found, too_short = align(Units.of_ctc(["a", "b"], 2), DICTIONARY, [words] * 2, [scores, scores[:2]])
    assert np.repeat(found.columns, np.diff(found.first_frames, append=7)).tolist() == list(best)
    begins = found.phones != NO_PHONE
    assert "".join("ab"[phone] for phone in found.phones[begins]) == spoken(best, 2)
    assert found.words[begins][[0, -2, -1]].tolist() == [0, 2, 2]
    assert too_short is None


@pytest.mark.parametrize("seed", range(6))
def test_ctc_finds_the_best_words_and_parts_equal_phones_across_them(seed):
    """Each word has one way to be said and one length, so any even string of phones is one sentence."""
    spellings = {"AB": "ab", "BA": "ba", "BB": "bb"}
    dictionary = {word: (Pronunciation(word, tuple(way), word),) for word, way in spellings.items()}
    dictionary |= {end: (Pronunciation(end, (), ""),) for end in ("<s>", "</s>")}
    train = [Utterance(word, "", None, 0, 0, (Segment("a"),), words=(word,)) for word in spellings]
    network = WordNetwork.of(Corpus("", tuple(train), (), (), ("a", "b"), dictionary=dictionary))
    decoder = network.decoder(Units.of_ctc(["a", "b"], 2), DecodingSettings())
    scores, penalty = np.random.default_rng(seed).normal(0, 2, (8, 3)).astype(np.float32), 1.0
    sentences = {
        "".join(map(spellings.get, words)): words for n in range(5) for words in product(spellings, repeat=n)
    }
    each_word = penalty + np.log(0.5)  # it may end in a pause, which here has no phones either
    best = max(
        (columns for columns in product(range(3), repeat=8) if spoken(columns, 2) in sentences),
        key=lambda columns: scores[range(8), columns].sum() + each_word * len(spoken(columns, 2)) / 2,
    )
    (found,) = decoder.decode([scores], DecodingWeights(0, penalty))
    assert tuple(word.name for word in found) == sentences[spoken(best, 2)]
