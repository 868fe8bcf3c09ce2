"""HHEd's commands, carried out on a set of models."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, cast

import numpy as np

from senone.core.errors import Faults, InputError, SenoneError, first_few
from senone.core.files import StoredText, StrPath
from senone.core.inputs import FileKind
from senone.formats.hmm_edits import Command
from senone.formats.hmm_reader import read_model_list
from senone.formats.hmm_set import Gaussian, HmmSet, Mixture, Model, State, Values
from senone.formats.htk_strings import quote_string
from senone.formats.item_lists import Item, ItemSet, Kind, NameIndex, find_items
from senone.formats.label_file import without_context
from senone.formats.state_occupancies import read_occupancies
from senone.formats.trees import Forest, NamedTree, read_trees, text_of_trees
from senone.hmm import tying
from senone.hmm.splitting import split_mixtures
from senone.hmm.trees import Growth, grow_trees, log_likelihood, mean_and_variance, moments_of

log = logging.getLogger(__name__)


class _NoItems(Exception):
    pass


class Editor:
    """An editor changes `hmms` in place, and keeps the statistics and trees that commands load or make."""

    def __init__(self, hmms: HmmSet, *, merge_leaves: bool = True, pool_leaves: bool = True) -> None:
        self.hmms, self._merge_leaves, self._pool_leaves = hmms, merge_leaves, pool_leaves
        self._shared = set(hmms.macros.values())
        self._index = NameIndex(tying.in_htk_order(list(hmms.models)[::-1]))
        self._forest = Forest()
        self._occupancies: dict[State, float] = {}
        self._min_occupancy = 0.0
        self._answers: np.ndarray | None = None
        self.outputs: dict[str, tuple[FileKind, str]] = {}
        """The texts of CO and ST, by their paths. They are for writing once every command has succeeded."""

    def run(self, command: Command, script: str) -> str:
        """Carry out a command, and return a line of trace."""
        actions: dict[str, Callable[..., str]] = {
            "AT": self._set_transition,
            "AU": self._add_unseen,
            "CL": self._clone,
            "CO": self._compact,
            "LS": self._load_occupancies,
            "LT": self._load_trees,
            "MU": self._mix_up,
            "NC": lambda count, macro, sets: self._cluster(count, math.inf, macro, sets),
            "QS": self._add_question,
            "RO": self._set_min_occupancy,
            "RT": lambda source, target, sets: self._set_transition(source, target, 0, sets),
            "ST": self._save_trees,
            "TB": self._grow_tree,
            "TC": lambda size, macro, sets: self._cluster(1, size, macro, sets),
            "TI": self._tie_items,
            "UT": self._untie,
        }
        try:
            return f"{command.name} {actions[command.name](*command.arguments)}"
        except _NoItems:
            log.warning(
                "%s:%d: %s does nothing, as its list names no items", script, command.line, command.name
            )
            return f"{command.name} no items"
        except SenoneError as error:
            raise InputError(script, f"{command.name}: {error}", command.line) from None

    def _source(self, path: str) -> StrPath:
        return StoredText(path, self.outputs[path][1]) if path in self.outputs else path

    def _items(self, sets: Sequence[ItemSet]) -> list[Item]:
        if not (items := find_items(sets, self.hmms.models, self._index)):
            raise _NoItems
        return items

    def _parts(self, sets: Sequence[ItemSet]) -> list:
        return list(dict.fromkeys(item.part for item in self._items(sets)))

    def _tie(self, kind: Kind, macro: str, items: Sequence[Item]) -> Any:
        if (kind.letter, macro) in self.hmms.macros:
            raise SenoneError(f'~{kind.letter} "{macro}" is already defined; choose another name')
        ones = Values(np.ones(len(self.hmms.widths)))
        parts: list[Any] = list(dict.fromkeys(item.part or ones for item in items))
        part = tying.copied(tying.representative(kind, parts), self._shared)
        if isinstance(part, State) and any(state in self._occupancies for state in parts):
            self._occupancies[part] = sum(self._occupancies.get(state, 0) for state in parts)
        self.hmms.macros[kind.letter, macro] = part
        self._shared.add(part)
        for item in items:
            item.put(part)
        return part

    def _tie_items(self, macro: str, sets: Sequence[ItemSet]) -> str:
        self._tie(sets[0].kind, macro, items := self._items(sets))
        return f"{macro}: {len(items)} {sets[0].kind.plural}"

    def _untie(self, sets: Sequence[ItemSet]) -> str:
        items = [item for item in self._items(sets) if item.part in self._shared]
        untied = {item.part for item in items}
        for item in items:
            item.put(tying.copied(item.part, self._shared))
        macros = self.hmms.macros
        untied -= {used for part in macros.values() for used in tying.macros_used(part, self._shared)}
        self.hmms.macros = {name: part for name, part in macros.items() if part not in untied}
        self._shared -= untied
        return f"{len(items)} {sets[0].kind.plural}"

    def _set_transition(self, source: int, target: int, probability: float, sets: Sequence[ItemSet]) -> str:
        for matrix in (matrices := self._parts(sets)):
            matrix.array = tying.with_transition(matrix.array, source, target, probability)
        return f"{source} {target}: {len(matrices)} transition matrices"

    def _mix_up(self, increment: bool, count: int, sets: Sequence[ItemSet]) -> str:
        if self.hmms.is_discrete:
            raise SenoneError("the items match no state with Gaussians")
        split_mixtures(self.hmms, count, mixtures := self._parts(sets), increment=increment)
        return f"{'+' * increment}{count}: {len(mixtures)} mixtures"

    def _load_occupancies(self, path: str) -> str:
        physical = {name: part for (_, name), part in self.hmms.macros.items() if isinstance(part, Model)}
        self._occupancies = read_occupancies(path, physical | self.hmms.models)
        return f"{path}: {len(self._occupancies)} states"

    def _set_min_occupancy(self, occupancy: float, path: str | None) -> str:
        self._min_occupancy = occupancy
        return f"{occupancy:g} {self._load_occupancies(path) if path else ''}"

    def _occupancies_of(self, items: Sequence[Item]) -> list[float]:
        if not self._occupancies:
            raise SenoneError("no statistics are loaded; give the file of HERest -s to RO or LS first")
        return [self._occupancies.get(item.part, 0.0) for item in items]

    def _cluster(self, count: int, max_size: float, macro: str, sets: Sequence[ItemSet]) -> str:
        places: dict[State, list[Item]] = {}
        for item in self._items(sets):
            places.setdefault(item.part, []).append(item)
        groups = list(places.values())
        occupancies = self._occupancies_of([first for first, *_ in groups]) if self._min_occupancy else []
        between = tying.distances(list(places))
        clusters = tying.furthest_neighbour_clusters(
            between, count, max_size, occupancies, self._min_occupancy
        )
        for number, rows in enumerate(clusters, 1):
            self._tie(Kind.STATE, f"{macro}{number}", [item for row in rows for item in groups[row]])
        return f"{macro}: {len(places)} states in {len(clusters)} clusters"

    def _add_question(self, name: str, patterns: tuple[str, ...]) -> str:
        if name in self._forest.questions:
            raise SenoneError(f"the question {name!r} is already defined by the trees")
        if not (count := self._index.fitting(patterns).sum()):
            log.warning("the question %s fits no model, and is left out", name)
        else:
            self._forest.questions[name], self._answers = patterns, None
        return f"{name}: {count} models"

    def _answers_of(self, index: NameIndex) -> np.ndarray:
        answers = [index.fitting(patterns) for patterns in self._forest.questions.values()]
        return np.array(answers, bool).reshape(-1, len(index.names)).T.copy()

    def _grow_tree(self, min_gain: float, macro: str, sets: Sequence[ItemSet]) -> str:
        items = self._items(sets)
        pdfs = [item.part.streams[0] for item in items]  # HTK's trees see the first stream alone
        for item, pdf in zip(items, pdfs, strict=True):
            if not (isinstance(pdf, Mixture) and len(pdf.weights) == 1):
                raise SenoneError(f"trees need one Gaussian a state, which {item.model!r} does not have")
        means, variances = tying.means_and_variances([pdf.gaussians[0] for pdf in pdfs])
        counts = np.array(self._occupancies_of(items))[:, None]
        moments = moments_of(counts[:, 0], counts * means, counts * (variances + means**2))
        if self._answers is None:
            self._answers = self._answers_of(self._index)
        answers = self._answers[[self._index.rows[item.model] for item in items]]
        growth = Growth(min_gain, self._min_occupancy, merge=self._merge_leaves)
        (tree,) = grow_trees(moments, answers, np.zeros(len(items), np.int64), 1, growth)
        leaves = tree.leaves_of(answers)
        names = [f"{macro}{leaf + 1}" for leaf in range(leaves.max() + 1)]
        pooled = np.array([moments[leaves == leaf].sum(axis=0) for leaf in range(len(names))])
        for leaf, name in enumerate(names):
            state = self._tie(Kind.STATE, name, [items[row] for row in np.flatnonzero(leaves == leaf)])
            if self._pool_leaves and pooled[leaf, 0] > 0:
                mean, variance = mean_and_variance(pooled[leaf])
                floored = np.maximum(variance, self.hmms.variance_floor(0, 1e-10))
                state.streams[0] = Mixture(np.ones(1), [Gaussian(Values(mean), Values(floored))])
        for key in dict.fromkeys((without_context(item.model), item.state) for item in items):
            self._forest.trees[key] = NamedTree(tree, names)
        total = max(counts.sum(), 1e-10)
        before, after = log_likelihood(moments.sum(axis=0)) / total, log_likelihood(pooled).sum() / total
        gain = f"log likelihood a frame {before:.3f} to {after:.3f}"
        return f"{macro}: {len(items)} states in {len(names)} leaves, {gain}"

    def _load_trees(self, path: str) -> str:
        read_trees(
            self._source(path), self._forest, {name for letter, name in self.hmms.macros if letter == "s"}
        )
        self._answers = None
        return f"{path}: {len(self._forest.trees)} trees"

    def _save_trees(self, path: str) -> str:
        self.outputs[path] = FileKind.TREES, text_of_trees(self._forest)
        return f"{path}: {len(self._forest.trees)} trees"

    def _replace_models(self, models: dict[str, Model], physical: Iterable[tuple[str, Model]]) -> None:
        macros = {name: part for name, part in self.hmms.macros.items() if name[0] != "h"}
        self.hmms.macros = macros | {("h", name): model for name, model in physical}
        self._index, self._answers = NameIndex(tying.in_htk_order(list(models))), None
        self.hmms.models = models

    def _clone(self, path: str) -> str:
        old, entries, clones = self.hmms.models, read_model_list(self._source(path)), dict[str, Model]()
        with Faults() as faults:
            for logical, (physical, line) in entries.items():
                if not (source := old.get(logical) or old.get(without_context(logical))):
                    cause = f"there is no model {without_context(logical)!r} to clone as {logical!r}"
                    faults.add(InputError(path, cause, line))
                elif physical not in clones or logical == physical:
                    clones[physical] = tying.copied(source, self._shared)
        self._replace_models(
            {name: clones[physical] for name, (physical, _) in entries.items()}, clones.items()
        )
        return f"{path}: {len(clones)} models"

    def _add_unseen(self, path: str) -> str:
        old, entries = self.hmms.models, read_model_list(self._source(path))
        prototypes = {without_context(name): old[name] for name in reversed(self._index.names)}
        unseen = {
            physical: line
            for name, (physical, line) in entries.items()
            if not (name in old or physical in old)
        }
        index, by_phone = NameIndex(unseen), dict[str, list[int]]()
        for row, name in enumerate(unseen):
            by_phone.setdefault(without_context(name), []).append(row)
        answers, made = self._answers_of(index) if unseen else np.zeros(0, bool), dict[str, Model]()
        with Faults() as faults:
            for phone, rows in by_phone.items():
                names = [index.names[row] for row in rows]
                try:
                    made.update(
                        zip(
                            names, self._synthesised(phone, prototypes.get(phone), answers[rows]), strict=True
                        )
                    )
                except SenoneError as error:
                    faults.add(
                        InputError(path, f"{first_few(names, 3)} cannot be made: {error}", unseen[names[0]])
                    )
        models = {
            name: old.get(name) or old.get(physical) or made[physical]
            for name, (physical, _) in entries.items()
        }
        kept = set(models.values())
        physical = [
            (name, part)
            for (_, name), part in self.hmms.macros.items()
            if isinstance(part, Model) and part in kept
        ]
        self._replace_models(models, [*physical, *made.items()])
        return f"{path}: {len(made)} new models of {len(models)}"

    def _synthesised(self, phone: str, prototype: Model | None, answers: np.ndarray) -> list[Model]:
        if not prototype:
            raise SenoneError(f"no model of the phone {phone!r} is loaded")
        columns = []
        for number in range(2, len(prototype.states) + 2):
            if (phone, number) not in self._forest.trees:
                raise SenoneError(f"neither TB nor LT has given a tree for state {number} of {phone!r}")
            tree, names = self._forest.trees[phone, number]
            if lost := [name for name in names if ("s", name) not in self.hmms.macros]:
                raise SenoneError(f'the leaf ~s "{lost[0]}" has been untied')
            states = [cast(State, self.hmms.macros["s", name]) for name in names]
            columns.append([states[leaf] for leaf in tree.leaves_of(answers).tolist()])
        transitions = prototype.transitions
        tied = transitions in self._shared
        return [
            Model(list(row), transitions if tied else Values(transitions.array))
            for row in zip(*columns, strict=True)
        ]

    def _compact(self, path: str) -> str:
        names = {part: name for (letter, name), part in self.hmms.macros.items() if letter == "h"}
        identity, firsts, models = cache(tying.identity), dict[object, Model](), dict[str, Model]()
        for name in self._index.names:
            model = self.hmms.models[name]
            models[name] = firsts.setdefault((model.transitions, *map(identity, model.states)), model)
        moved = {
            name: model for name, model in reversed(models.items()) if model is not self.hmms.models[name]
        }
        self._replace_models(moved | models, [(names[model], model) for model in firsts.values()])
        physical = {model: quote_string(names[model]) for model in firsts.values()}
        pairs = ((quote_string(name), physical[models[name]]) for name in self._index.names)
        lines = (f"{name}\n" if name == other else f"{name} {other}\n" for name, other in pairs)
        self.outputs[path] = FileKind.LABEL_LIST, "".join(lines)
        return f"{path}: {len(models)} names for {len(firsts)} models"
