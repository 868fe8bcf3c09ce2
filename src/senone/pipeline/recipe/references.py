"""OmegaConf resolves each `${...}`, once its key is spelt as the config spells it and its cost is bounded."""

import re
from collections.abc import Iterator
from itertools import islice, repeat
from typing import Any, cast

from omegaconf import OmegaConf

from senone.core.errors import SenoneError
from senone.core.plain import folded
from senone.formats.yaml_config import MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY

_CHARACTERS_PER_VALUE = 100
_REFERENCE = re.compile(r"\$\{\s*(\.*|hydra:)([\w.\[\]-]+)\s*\}")
UNKNOWN_INTERPOLATION = re.compile(rf"(?!{_REFERENCE.pattern})\$\{{(?!oc\.env:|now:)")
ALLOWED = "only ${KEY}, ${oc.env:NAME} and ${now:FORMAT} are understood"


def respelled(block: Any, key: str) -> str:
    """Spell a dotted key as `block` does, as far as `block` has it.

    >>> respelled({"SGD": {"maxEpochs": 2}}, "sgd.max_epochs"), respelled({"SGD": {}}, "sgd.useNag")
    ('SGD.maxEpochs', 'SGD.useNag')
    """
    names = []
    for name in key.replace("[", ".").replace("]", "").split("."):
        names.append(next((known for known in children(block) if folded(known) == folded(name)), name))
        block = children(block).get(names[-1])
    return ".".join(names)


def value_at(block: Any, key: str) -> Any:
    """Give the value of a dotted key in any spelling, or None."""
    for name in respelled(block, key).split("."):
        block = children(block).get(name)
    return block


def resolved(plain: dict[str, Any]) -> Any:
    """Replace each `${...}` by its value."""
    plain = _with_respelled_references(plain, plain, [])
    if next(islice(_expansion(plain, plain, [], 0), MAX_VALUES, None), None):
        raise SenoneError(f"with each ${{...}} written out, {TOO_MANY}")
    texts = {key: text for key, block in plain.items() if "${" in (text := str(block))}
    named = {key.partition(".")[0] for text in texts.values() for _, key in _REFERENCE.findall(text)}
    needed = {key: block for key, block in plain.items() if key in texts or key in named}  # for speed
    return plain | cast(dict[str, Any], OmegaConf.to_container(OmegaConf.create(needed), resolve=True))


def _with_respelled_references(root: dict[str, Any], value: Any, path: list[str]) -> Any:
    def spelt(reference: re.Match[str]) -> str:
        start, key = reference.groups()
        block = ["hydra"] if start == "hydra:" else path[: -len(start)] if start else []
        return "${" + respelled(root, ".".join([*block, key])) + "}"

    if isinstance(value, dict):
        return {key: _with_respelled_references(root, each, [*path, str(key)]) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_respelled_references(root, each, [*path, str(n)]) for n, each in enumerate(value)]
    return _REFERENCE.sub(spelt, value) if isinstance(value, str) else value


def children(value: Any) -> dict[str, Any]:
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return {str(name): child for name, child in items}


def _expansion(root: dict[str, Any], value: Any, path: list[str], depth: int) -> Iterator[bool]:
    """Yield once for each value that resolving this one would visit. Long text counts as several."""
    if depth > MAX_DEPTH:
        raise SenoneError(f"{'.'.join(path)}: a ${{...}} leads back to itself, or {TOO_DEEP}")
    yield True
    for name, child in children(value).items():
        yield from _expansion(root, child, [*path, name], depth + 1)
    if not isinstance(value, str):
        return
    yield from repeat(True, len(value) // _CHARACTERS_PER_VALUE)
    if UNKNOWN_INTERPOLATION.search(value):
        raise SenoneError(f"{'.'.join(path)} is {value}, but {ALLOWED}")
    for _, key in _REFERENCE.findall(value):
        target, reached = root, list[str]()
        for name in key.split("."):
            if not isinstance(target, str):  # else the way leads through another reference
                target, reached = children(target).get(name, {}), [*reached, name]
        yield from _expansion(root, target, reached, depth + 1)
