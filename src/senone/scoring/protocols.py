"""A protocol says what is folded, dropped, merged or forgiven. Figures compare only within one."""

from collections.abc import Collection, Sequence
from enum import Enum
from functools import cache
from itertools import groupby

from senone.core.errors import SenoneError, first_few
from senone.core.files import numbered_lines
from senone.core.resources import RECIPES

SILENCE = "sil"


class Protocol(Enum):
    """All but `PLAIN` are for TIMIT's phones."""

    PLAIN = "plain"
    STANDARD = "standard"
    ALL_61 = "all-61"
    KEEP_Q = "keep-q"
    MERGE_SILENCE = "merge-silence"
    MERGE_REPEATS = "merge-repeats"
    DROP_ENDS = "drop-ends"
    DROP_SILENCE = "drop-silence"
    FORGIVE_SILENCE = "forgive-silence"

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self]

    @property
    def free_deletion(self) -> str | None:
        """The deletion of this label is no error."""
        return SILENCE if self is Protocol.FORGIVE_SILENCE else None

    def apply(self, labels: Sequence[str]) -> tuple[str, ...]:
        """Give the labels that are scored, of a reference or a hypothesis alike.

        >>> Protocol.STANDARD.apply("h# q ao pcl epi axh".split())
        ('sil', 'aa', 'sil', 'sil', 'ah')
        >>> Protocol.MERGE_SILENCE.apply("pcl epi ix ih".split())
        ('sil', 'ih', 'ih')
        """
        if self is Protocol.PLAIN:
            return tuple(labels)
        folding = _folding(self)
        try:
            folded = tuple(filter(None, map(folding.__getitem__, labels)))
        except KeyError:
            unknown = first_few([repr(label) for label in dict.fromkeys(labels) if label not in folding])
            raise SenoneError(
                f"the protocol {self.value!r} ({self.description}) does not know {unknown}; "
                f"the protocol {Protocol.PLAIN.value!r} scores any labels"
            ) from None
        if self is Protocol.MERGE_REPEATS:
            return tuple(label for label, _ in groupby(folded))
        if self is Protocol.MERGE_SILENCE:
            previous = (None, *folded)
            return tuple(new for old, new in zip(previous, folded, strict=False) if not old == new == SILENCE)
        return folded


_DESCRIPTIONS = {
    Protocol.PLAIN: "all labels, nothing folded or merged",
    Protocol.STANDARD: "TIMIT's 39 phones, q deleted, silence scored, nothing merged",
    Protocol.ALL_61: "all of TIMIT's 61 phones, not folded",
    Protocol.KEEP_Q: "TIMIT's 39 phones and q",
    Protocol.MERGE_SILENCE: "standard, with runs of sil merged",
    Protocol.MERGE_REPEATS: "standard, with all equal neighbours merged",
    Protocol.DROP_ENDS: "standard, with h# dropped",
    Protocol.DROP_SILENCE: "standard, with all sil dropped",
    Protocol.FORGIVE_SILENCE: "standard, but a deleted sil is no error",
}


@cache
def timit_phone_map(size: int) -> dict[str, str | None]:
    """Map the 61 phones to 61, 48 or 39, and the deleted `q` to None. CNTK's `axh` is `ax-h`.

    >>> timit_phone_map(48)["bcl"], timit_phone_map(39)["bcl"], timit_phone_map(61)["axh"]
    ('vcl', 'sil', 'ax-h')
    """
    header, *rows = (line.split() for _, line in numbered_lines(RECIPES / "timit" / "phones.tsv"))
    if str(size) not in header:
        raise SenoneError(f"TIMIT's phone sets have {', '.join(header)} members, not {size}")
    column = header.index(str(size))
    phones = {row[0]: None if row[column] == "-" else row[column] for row in rows}
    return phones | {"axh": phones["ax-h"]}


@cache
def _folding(protocol: Protocol) -> dict[str, str | None]:
    if protocol is Protocol.ALL_61:
        return timit_phone_map(61)
    to_39 = timit_phone_map(39)
    if protocol is Protocol.DROP_ENDS:  # only the 61 phones tell h# from other silences
        return to_39 | {"h#": None}
    folding = {of_48: to_39[phone] for phone, of_48 in timit_phone_map(48).items() if of_48} | to_39
    if protocol is Protocol.KEEP_Q:
        return folding | {"q": "q"}
    if protocol is Protocol.DROP_SILENCE:
        return {phone: None if folded == SILENCE else folded for phone, folded in folding.items()}
    return folding


def are_timit_phones(phones: Collection[str]) -> bool:
    return "h#" in phones and set(phones) <= set(timit_phone_map(61))
