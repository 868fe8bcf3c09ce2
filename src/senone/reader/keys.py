"""Streams are joined by key."""

from collections.abc import Container, Iterator, Sequence

from senone.core.errors import InputError
from senone.core.files import StrPath


def endings(key: str) -> Iterator[str]:
    """Give the key with fewer and fewer of its folders.

    >>> list(endings("feat/dr1/a"))
    ['feat/dr1/a', 'dr1/a', 'a']
    """
    while key:
        yield key
        key = key.partition("/")[2]


def join_keys(keys: Sequence[str], others: Container[str], others_file: StrPath) -> list[str | None]:
    """Give each key's longest ending among `others`, so that a bare path finds the entry `*/name.lab`."""
    matches = [next((ending for ending in endings(key) if ending in others), None) for key in keys]
    claimed_by: dict[str, str] = {}
    for key, match in zip(keys, matches, strict=True):
        if match is not None and claimed_by.setdefault(match, key) != key:
            cause = f"the entry {match!r} fits both {claimed_by[match]!r} and {key!r}; give each its own key"
            raise InputError(others_file, cause)
    return matches
