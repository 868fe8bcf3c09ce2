"""These are HResults' ways of treating labels as the same."""

from collections.abc import Iterable, Sequence

from senone.formats.label_file import without_context


class Equivalence:
    """This strips contexts (`-s`), renames (`-e`), removes the null class (`-z`) and ignores case (`-c`).

    Each renaming is (new, old). As in HResults they apply one after another, the last first:

    >>> Equivalence([("???", "sil"), ("a", "b"), ("b", "c")]).apply(["sil", "b", "c"])
    ['a', 'a']
    """

    def __init__(
        self,
        renamings: Sequence[tuple[str, str]] = (),
        null_class: str = "???",
        *,
        strip_contexts: bool = False,
        ignore_case: bool = False,
    ) -> None:
        self._strip_contexts, self._ignore_case = strip_contexts, ignore_case
        self._renamings = [(self._cased(new), self._cased(old)) for new, old in reversed(renamings)]
        self._null_class = self._cased(null_class)
        self._known: dict[str, str | None] = {}

    def apply(self, labels: Iterable[str]) -> list[str]:
        return [name for name in map(self.class_of, labels) if name is not None]

    def class_of(self, label: str) -> str | None:
        """Give the label as it is scored, or None if it is not scored."""
        if label not in self._known:
            name = self._cased(without_context(label) if self._strip_contexts else label)
            for new, old in self._renamings:
                name = new if name == old else name
            self._known[label] = None if name == self._null_class else name
        return self._known[label]

    def _cased(self, name: str) -> str:
        return name.upper() if self._ignore_case else name
