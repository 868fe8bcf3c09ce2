"""Tree clustering against a plain search over the frames themselves."""

import numpy as np
import pytest
from scipy.stats import norm

from senone.core.errors import InputError
from senone.hmm.tied_states import SeenStates, clustered_questions, read_phone_questions, tie_states
from senone.hmm.trees import Growth, grow_trees, moments_of


def moments(frames):
    return moments_of(
        *(np.array([(x**power).sum(axis=0) if power else len(x) for x in frames]) for power in range(3))
    )


def brute_force(frames, answers, roots, growth):
    def score(rows):
        x = np.concatenate([frames[row] for row in rows])
        return norm.logpdf(x, x.mean(axis=0), x.std(axis=0)).sum()

    clusters, gains, limit = (
        [frozenset(np.flatnonzero(roots == root)) for root in set(roots)],
        [],
        growth.min_gain,
    )
    paths = {rows: [roots[min(rows)]] for rows in clusters}
    while True:
        splits = [
            (score(yes) + score(rows - yes) - score(rows), rows, yes)
            for rows in clusters
            for yes in (frozenset(row for row in rows if column[row]) for column in answers.T)
            if min(sum(len(frames[row]) for row in side) for side in (yes, rows - yes))
            >= max(growth.min_occupancy, 1)
        ]
        gain, rows, yes = max(splits, key=lambda split: split[0], default=(0, None, None))
        if gain <= growth.min_gain:
            break
        if len(clusters) == growth.max_leaves:
            limit = min(gains) - 1e-6
            break
        gains.append(gain)
        paths |= {rows - yes: [*paths[rows], 0], yes: [*paths[rows], 1]}
        clusters = [*(other for other in clusters if other != rows), yes, rows - yes]
    waiting = sorted(clusters, key=paths.get) if growth.merge else []
    while waiting:
        last = waiting.pop()
        pairs = [
            (score(last) + score(other) - score(last | other), other)
            for other in waiting
            if paths[other][0] == paths[last][0]
        ]
        loss, other = min(pairs, key=lambda pair: pair[0], default=(np.inf, None))
        if loss < limit:
            waiting.remove(other)
            clusters = [*(rows for rows in clusters if rows not in (last, other)), last | other]
    return set(clusters)


@pytest.mark.parametrize(
    "growth",
    [
        Growth(min_gain=12, merge=False),
        Growth(min_gain=12),
        Growth(min_occupancy=40),
        Growth(max_leaves=9, merge=False),
        Growth(max_leaves=12),
    ],
)
def test_the_clusters_are_those_of_a_plain_search(growth):
    random = np.random.default_rng(0)
    frames = [random.normal(random.normal(size=2), size=(random.integers(5, 20), 2)) for _ in range(30)]
    answers, roots = random.random((30, 6)) < 0.5, np.arange(30) % 2
    trees = grow_trees(moments(frames), answers, roots, 2, growth)
    leaves = np.choose(roots, [tree.leaves_of(answers) for tree in trees])
    found = {frozenset(np.flatnonzero(leaves == leaf)) for leaf in range(leaves.max() + 1)}
    assert found == brute_force(frames, answers, roots, growth)


def test_unseen_contexts_join_those_with_similar_neighbours():
    """Phones 0 to 2 are alike, as are 3 to 5. A left neighbour's class colours the first state."""
    random = np.random.default_rng(0)
    contexts = [
        (left, phone, right, position)
        for left, phone, right, position in np.ndindex(6, 6, 6, 2)
        if (left, phone) not in [(2, 0), (5, 0)]
    ]
    frames = [
        random.normal([9 * (phone // 3), 4 * (left // 3) * (1 - position)], size=(9, 2))
        for left, phone, _, position in contexts
    ]
    seen = SeenStates(np.array(contexts), moments(frames))
    questions = clustered_questions(seen, 7, 0.01, silence=4)
    table, _ = tie_states(seen, questions, [2] * 6 + [1], Growth(max_leaves=19, merge=False))
    assert table.shape == (2, 8, 7, 8)
    for phone in range(6):
        low, high = table[0, 0, phone, 0], table[0, 3, phone, 0]
        assert {low, high} == {3 * phone, 3 * phone + 1}
        assert (table[0, :3, phone] == low).all() and (table[0, [3, 4, 5, 7], phone] == high).all()
        assert (table[1, :, phone] == 3 * phone + 2).all()
    assert (table[0, :, 6] == 18).all() and (table[1, :, 6] == -1).all()


def test_questions_name_phones_of_any_spelling(tmp_path):
    phones = ["a", "a-", "?", "{", "r\\", "+", "sil", "ab"]
    path = tmp_path / "questions"
    path.write_text(
        '# classes\nQS "L" {a--*, ?-*,"{-*",zz-*}\nQS R { *+r\\\\,\n *++,*+sil }\nQS \'A\' {*+a*,*-?+*}'
    )
    questions = read_phone_questions(path, phones, silence=6)
    assert [[np.flatnonzero(side).tolist() for side in question] for question in questions] == [
        [[1, 2, 3], [], []],
        [[], [], [4, 5, 6, 8]],
        [[], [2], [0, 1, 7]],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("QS L {a-*}\nQS R {*+a *+b}", r":2: column 11: expected ',' or '}', found '\*\+b}'"),
        ("QS L {a-*}\nQS L {b-*}", ":2: column 4: the question 'L' is defined twice"),
        ('QS "L {a-*}', ':1: column 4: the quote " is never closed'),
        ("QS L {a-*,\n", ":1: column 11: expected a model's name or a pattern, found the end"),
        ("L {a-*}", ":1: column 1: expected a question"),
        ("QS L {a-b+*}", "must ask about one phone"),
        ("QS L {A-*}", "no question asks about a neighbour among the phones a, b"),
        ("", "holds no question"),
    ],
)
def test_faults_of_a_file_of_questions(tmp_path, text, message):
    (tmp_path / "questions").write_text(text)
    with pytest.raises(InputError, match=message):
        read_phone_questions(tmp_path / "questions", ["a", "b"])
