"""HVite's rules for finding the models of a dictionary's phones, by their names in context."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from senone.core.files import StrPath
from senone.formats.dictionary import Dictionary
from senone.formats.hmm_set import HmmSet, Model
from senone.formats.label_file import context_name
from senone.graphs.contexts import NO_MODEL, Contexts
from senone.graphs.graph import Ints, check_size
from senone.graphs.lexicon import Lexicon, WordWeights
from senone.hmm.topology import model_graphs


@dataclass(frozen=True)
class ContextRules:
    """Each field is one of HTK's config keys, with its default."""

    allowed: bool = True
    """ALLOWCXTEXP: a phone may be named after its neighbours."""
    across_words: bool = False
    """ALLOWXWRDEXP: those may belong to other words."""
    forced: bool = False
    """FORCECXTEXP: a phone is named after them even if it has a model of its own."""
    left_only: bool = False
    """FORCELEFTBI: this forces the same, with the left neighbour alone."""
    right_only: bool = False
    """FORCERIGHTBI: this forces the same, with the right neighbour alone."""
    free_phones_end_words: bool = True
    """CFWORDBOUNDARY: within words, no context passes over a phone such as `sp`."""


class ModelNames:
    """The names in a model list tell which phones are contexts, and which take them."""

    def __init__(self, names: Collection[str], rules: ContextRules) -> None:
        self._names, self._rules = names, rules
        text = "\n".join(names)
        lefts = set(re.findall(r"^(.+?)-", text, re.MULTILINE))
        rights = set(re.findall(r"\+(.+)$", text, re.MULTILINE))
        self._givers = lefts | rights
        self.takers = {*re.findall(r"-([^+\n]+)", text), *re.findall(r"^([^-\n]+)\+", text, re.MULTILINE)}
        """These phones have models that are named after a neighbour."""
        self._uses_left = bool(lefts) and not rules.right_only
        self._uses_right = bool(rights) and not rules.left_only

    def is_free(self, phone: str) -> bool:
        """Tell whether the phone is never a context."""
        return phone not in self._givers

    def of(self, left: str | None, phone: str, right: str | None) -> str:
        """Name the phone's model. If it has none, this is the name that the list lacks."""
        if phone not in self.takers:
            return phone
        name = context_name(left if self._uses_left else None, phone, right if self._uses_right else None)
        return name if name in self._names or phone not in self._names else phone

    def within_word(self, phones: Sequence[str]) -> tuple[str, ...]:
        def nearest(side: Iterable[str]) -> str | None:
            for phone in side:
                if not self.is_free(phone):
                    return phone
                if self._rules.free_phones_end_words:
                    break
            return None

        return tuple(
            self.of(nearest(phones[:place][::-1]), phone, nearest(phones[place + 1 :]))
            for place, phone in enumerate(phones)
        )


class Vocabulary:
    """Some words of a dictionary, spelt in a set's models in the simplest way that the rules allow.

    `path` places errors.
    """

    def __init__(
        self,
        hmms: HmmSet,
        dictionary: Dictionary,
        words: Iterable[str],
        weights: WordWeights = WordWeights(),  # noqa: B008
        rules: ContextRules = ContextRules(),
        path: StrPath = "the dictionary",
    ) -> None:
        words = list(dict.fromkeys(words))
        used = {word: dictionary[word] for word in words if word in dictionary}
        names, crosses_words = _simplest_naming(hmms.models, dictionary, rules)
        if names and not crosses_words:
            used = {
                word: tuple(replace(each, models=names.within_word(each.models)) for each in variants)
                for word, variants in used.items()
            }
        spelt = dict.fromkeys(name for variants in used.values() for each in variants for name in each.models)

        physical_names = {model: name for (_, name), model in hmms.macros.items()}
        if names and crosses_words:
            phones = tuple(phone for phone in spelt if phone in hmms.models or phone in names.takers)
            table, physical = _table(hmms, names, phones)
            models = {physical_names[model]: model for model in physical}
        else:
            models = {name: hmms.models[name] for name in spelt if name in hmms.models}
        self.hmms = replace(hmms, models=models)
        """This set has only the models that the words need, so no other state is scored."""
        graphs, self._contexts = model_graphs(self.hmms), None
        if names and crosses_words:
            free = tuple(filter(names.is_free, phones))
            self._contexts = Contexts(phones, table, list(graphs.values()), free)
        self.lexicon = Lexicon(self._contexts or graphs, used, words, weights, path)
        self._names = [physical_names.get(model, name) for name, model in models.items()]

    def model_names(self, phones: Ints) -> list[str]:
        """Name the physical models of an utterance, from the lexicon's numbers for its phones."""
        numbers = self._contexts.along(phones) if self._contexts else phones
        return list(map(self._names.__getitem__, numbers.tolist()))


def _simplest_naming(
    listed: Collection[str], dictionary: Dictionary, rules: ContextRules
) -> tuple[ModelNames | None, bool]:
    """Give the names in context, unless the phones' own will do, and tell whether they cross words."""
    spellings = {each.models for variants in dictionary.values() for each in variants}
    is_forced = rules.forced or rules.left_only or rules.right_only

    def suffice(spellings: Iterable[tuple[str, ...]]) -> bool:
        return not is_forced and all(name in listed for spelling in spellings for name in spelling)

    if not rules.allowed or suffice(spellings) or not (names := ModelNames(listed, rules)).takers:
        return None, False
    return names, rules.across_words and not suffice(map(names.within_word, spellings))


def _table(hmms: HmmSet, names: ModelNames, phones: Sequence[str]) -> tuple[Ints, list[Model]]:
    """Give the table of `Contexts`, and its models, each once."""
    sides = [*phones, None]
    shape = len(sides), len(phones), len(sides)
    check_size(math.prod(shape))
    found = [hmms.models.get(names.of(*triple)) for triple in product(sides, phones, sides)]
    numbers = {model: number for number, model in enumerate(dict.fromkeys(filter(None, found)))}
    return np.reshape([numbers[model] if model else NO_MODEL for model in found], shape), list(numbers)
