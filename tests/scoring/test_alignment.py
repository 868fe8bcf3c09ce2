import random
from itertools import permutations

import pytest
from rapidfuzz.distance import Levenshtein

from senone.core.errors import SenoneError
from senone.scoring.alignment import HRESULTS, NIST, SCLITE, UNIT, Costs, align
from tests.support.reference import HTK
from tests.support.scoring_pairs import scored_pairs


def random_strings(seed, count, longest, letters="abc"):
    rng = random.Random(seed)
    return ["".join(rng.choices(letters, k=rng.randint(0, longest))) for _ in range(count)]


def path_cell_by_cell(ref, hyp, costs):
    table = {(0, 0): (0, "")}
    for r in range(len(ref) + 1):
        for h in range(r == 0, len(hyp) + 1):
            diagonal = (0, "H") if r and h and ref[r - 1] == hyp[h - 1] else (costs.substitution, "S")
            steps = {
                "S": ((r - 1, h - 1), *diagonal),
                "D": ((r - 1, h), costs.deletion, "D"),
                "I": ((r, h - 1), costs.insertion, "I"),
            }
            options = [
                (table[cell][0] + cost, table[cell][1] + letter)
                for cell, cost, letter in map(steps.get, costs.tie_order)
                if cell in table
            ]
            table[r, h] = min(options, key=lambda option: option[0])
    return table[len(ref), len(hyp)][1]


@pytest.mark.parametrize(("variant", "costs"), [("plain", HRESULTS), ("nist", NIST)])
def test_counts_equal_those_of_hresults(variant, costs):
    refs, hyps, counts = zip(*scored_pairs(variant).values(), strict=True)
    assert len(counts) == 200
    assert tuple(tuple(map(path.count, "HDSI")) for path in align(refs, hyps, costs)) == counts


def test_paths_equal_those_of_sclite():
    _, *rows = (HTK.parent / "sclite" / "paths.tsv").read_text().splitlines()
    refs, hyps, paths = zip(*map(str.split, rows), strict=True)
    assert len(paths) == 300
    assert align(refs, hyps, SCLITE) == list(paths) != align(refs, hyps, NIST)


@pytest.mark.parametrize("order", ["".join(order) for order in permutations("SDI")])
@pytest.mark.parametrize("weights", [(1, 1, 1), (3, 1, 2), (0, 2, 0), (10**9, 1, 10**9)])
def test_paths_equal_a_plain_table_for_any_costs_and_order(weights, order):
    refs, hyps, costs = random_strings(1, 60, 9), random_strings(2, 60, 9), Costs(*weights, order)
    assert align(refs, hyps, costs) == [
        path_cell_by_cell(*pair, costs) for pair in zip(refs, hyps, strict=True)
    ]


def test_unit_costs_give_levenshtein_distances_across_batches_and_integer_widths():
    letters = [chr(0x400 + index) for index in range(300)]
    refs = [*random_strings(3, 900, 90), "abc" * 1500, *random_strings(5, 5, 400, letters)]
    hyps = [*random_strings(4, 900, 90), "acb" * 1400, *random_strings(6, 5, 400, letters)]
    edits = [len(path) - path.count("H") for path in align(refs, hyps, UNIT)]
    assert edits == list(map(Levenshtein.distance, refs, hyps))


@pytest.mark.parametrize(("ref", "hyp", "path"), [("", "", ""), ("a", "", "D"), ("", "ab", "II")])
def test_empty_strings_alone(ref, hyp, path):
    assert align([ref], [hyp]) == [path]


def test_a_pair_beyond_the_limit_is_refused_at_once():
    with pytest.raises(SenoneError, match="40,000 labels cannot be aligned"):
        align(["a" * 40_000], ["b" * 40_000])
