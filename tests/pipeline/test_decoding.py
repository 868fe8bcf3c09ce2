import json
from itertools import groupby, product

import numpy as np
import pytest

from senone.core.errors import SenoneError
from senone.core.segment import Segment
from senone.graphs.ngram import estimate_ngram
from senone.graphs.units import Units
from senone.pipeline.decoding import Decoder, tune
from senone.pipeline.decoding_settings import DecodingMethod, DecodingSettings, DecodingWeights

LABELS = ["a_s2", "a_s3", "a_s4", "b_s3", "b_s2", "pau", "z_s2"]
ALIGNMENTS = [[(5, 4), (0, 2), (1, 3), (2, 2), (4, 1), (3, 2), (4, 2), (3, 2), (5, 3)]] * 2
GREEDY = DecodingSettings(DecodingMethod.GREEDY)


def hybrid_decoder(labels, alignments, settings):
    return Decoder.for_units(*Units.from_names(labels).counted(alignments), settings)


def peaked(classes, width=7):
    return 30 * np.eye(width, dtype=np.float32)[classes]


def names(transcription):
    return [segment.name for segment in transcription]


def test_hybrid_decoding_gives_phones_with_times_and_never_an_unseen_state():
    scores = peaked([5, 5, 0, 1, 1, 2, 4, 3, 4, 3])
    scores[:, 6] = 100
    decoder = hybrid_decoder(LABELS, ALIGNMENTS, DecodingSettings())
    want = (Segment("pau", 0, 20), Segment("a", 20, 60), Segment("b", 60, 80), Segment("b", 80, 100))
    assert decoder.decode([scores], DecodingWeights(), period_100ns=10) == [want]
    (greedy,) = hybrid_decoder(LABELS, ALIGNMENTS, GREEDY).decode([scores], DecodingWeights())
    assert names(greedy) == ["pau", "a", "b"]


def test_an_utterance_without_a_path_is_empty_and_named(caplog):
    decoder = hybrid_decoder(LABELS, [[(0, 2), (1, 3), (2, 2)]], DecodingSettings())
    found = decoder.decode([peaked([0, 1]), peaked([0, 1, 2])], DecodingWeights(), keys=["short", "long"])
    assert list(map(names, found)) == [[], ["a"]]
    assert "short" in caplog.text and "long" not in caplog.text


def test_greedy_ctc_merges_repeats_unless_a_blank_parts_them():
    decoder = Decoder.for_ctc(["a", "b"], 2, [], GREEDY)
    found = decoder.decode([peaked([2, 0, 0, 2, 0, 1, 2], 3), peaked([], 3)], DecodingWeights(), 1)
    assert found == [(Segment("a", 1, 4), Segment("a", 4, 5), Segment("b", 5, 7)), ()]


@pytest.mark.parametrize("order", [1, 2, 3])
def test_ctc_decoding_agrees_with_trying_every_frame_labelling(order):
    rng = np.random.default_rng(order)
    # Every context occurs in so much text, and then backing off cannot beat the exact n-gram.
    text = [rng.choice(2, size=rng.integers(6), p=[0.7, 0.3]).tolist() for _ in range(200)]
    ngram = estimate_ngram(text, 2, order)
    sentences = [[phone + 1 for phone in sentence] for sentence in text]
    decoder = Decoder.for_ctc(["_", "a", "b"], 0, sentences, DecodingSettings(ngram_order=order))
    utterances = [rng.normal(size=(5, 3)).astype(np.float32) for _ in range(12)]

    def scored(scores, frames):
        symbols = (2, *(label - 1 for label, _ in groupby(frames) if label), 2)
        language = sum(np.log(ngram.distribution(symbols[:i])[symbols[i]]) for i in range(1, len(symbols)))
        total = scores[range(5), frames].sum() + 0.8 * language + 1.5 * (len(symbols) - 2)
        return total, ["ab"[phone] for phone in symbols[1:-1]]

    want = [max(scored(each, frames) for frames in product(range(3), repeat=5))[1] for each in utterances]
    assert list(map(names, decoder.decode(utterances, DecodingWeights(0.8, 1.5)))) == want


def test_tuning_goes_beyond_its_grid_and_leaves_a_single_value_alone():
    settings = DecodingSettings(lm_weights=(0,), insertion_penalties=(0, 1))
    decoder = Decoder.for_ctc(["a", "b"], 2, [[0, 1]], settings)
    # The nth phone costs n + 0.5 more than a blank.
    scores = np.full((20, 3), -100, np.float32)
    scores[:, 2], scores[::2, 0] = 0, -0.5 - np.arange(10)
    assert tune(decoder, [scores], lambda found: abs(len(found[0]) - 7)) == DecodingWeights(0, 7)


@pytest.mark.parametrize("settings", [DecodingSettings(), GREEDY])
def test_a_stored_decoder_decodes_alike(settings):
    decoder, weights = hybrid_decoder(LABELS, ALIGNMENTS, settings), DecodingWeights(2.0, -1.0)
    description, arrays = decoder.stored(weights)
    again, same_weights = Decoder.restore(json.loads(json.dumps(description)), arrays)
    scores = [np.random.default_rng(0).normal(size=(40, 7)).astype(np.float32) * 5]
    assert (again.settings, same_weights) == (settings, weights)
    assert again.decode(scores, weights) == decoder.decode(scores, weights)


def test_bad_settings_and_scores_are_refused():
    with pytest.raises(SenoneError, match="ngramOrder"):
        DecodingSettings(ngram_order=0)
    with pytest.raises(SenoneError, match="lmWeights"):
        DecodingSettings(lm_weights=())
    with pytest.raises(SenoneError, match="7 labels, but the scores 3"):
        hybrid_decoder(LABELS, ALIGNMENTS, GREEDY).decode([peaked([0], 3)], DecodingWeights())
