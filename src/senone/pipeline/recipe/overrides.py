"""The syntax of `key=value` on a command line."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from senone.core.errors import SenoneError
from senone.core.plain import folded, merged
from senone.core.resources import CONF
from senone.formats.yaml_config import MAX_DEPTH, TOO_DEEP

Plain = dict[str, Any]


def parse_overrides(arguments: Sequence[str]) -> tuple[dict[str, str], Plain]:
    """The choices of recipe and config groups, and the other keys as nested blocks.

    Any key can be set without Hydra's `+`, since unknown ones are refused later anyway. A value is the text
    as typed, so paths and schedules need no inner quotes; lists and blocks have Hydra's syntax.

    >>> parse_overrides(["corpus=timit", "corpus.root=/a b#c", "SGD.momentumPerMB=0:0.9"])
    ({'corpus': 'timit'}, {'corpus': {'root': '/a b#c'}, 'SGD': {'momentumPerMB': '0:0.9'}})
    """
    groups = {
        folded(name): name for name in ("recipe", *(path.name for path in CONF.iterdir() if path.is_dir()))
    }
    choices: dict[str, str] = {}
    changes: Plain = {}
    for argument in arguments:
        key, text = key_and_text(argument)
        path = key.split(".")
        if is_hydra_key(path[0]):
            raise SenoneError(f"{key} is for sweeps; add --multirun to `senone run` or `senone train`")
        value = typed_value(text)
        if len(path) == 1 and folded(path[0]) in groups and isinstance(value, str):
            choices[groups[folded(path[0])]] = value
            continue
        for name in reversed(path):
            value = {name: value}
        changes = merged(changes, value)
    return choices, changes


def key_and_text(argument: str) -> tuple[str, str]:
    """
    >>> key_and_text("+SGD.maxEpochs= 5"), key_and_text("~cvReader")
    (('SGD.maxEpochs', '5'), ('cvReader', 'null'))
    """
    key, equals, text = (f"{argument[1:]}=null" if argument.startswith("~") else argument).partition("=")
    key = key.strip().lstrip("+")
    path = key.split(".")
    if not (equals and all(path)):
        raise SenoneError(f"expected key=value, such as SGD.maxEpochs=5, but found {argument!r}")
    if len(path) > MAX_DEPTH:
        raise SenoneError(f"{path[0]}: {TOO_DEEP}")
    return key, text.strip()


def is_hydra_key(key: str) -> bool:
    return re.split("[./]", key)[0].lower() == "hydra"


def typed_value(text: str) -> Any:
    """Text without its quotes, None, or a list or block."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        return text[1:-1]
    if not text.startswith(("[", "{")):
        return None if text == "null" else text
    if max(accumulate((letter in "[{") - (letter in "]}") for letter in text)) > MAX_DEPTH:
        raise SenoneError(f"{text[:20]}...: {TOO_DEEP}")
    try:
        return OverridesParser.create().parse_override(f"key={text}").value()
    except HydraException:
        raise SenoneError(
            f"cannot read {text!r}; a list is [a,b], with quotes around unusual items"
        ) from None


def parse_keys(overrides: Sequence[str]) -> Plain:
    """Give the keys of a command that has no recipe, as nested blocks. `corpus=timit` stays text.

    >>> parse_keys(["decoding.lmWeights=[1,2]", "out=a b#c", "corpus=timit"])
    {'corpus': 'timit', 'decoding': {'lmWeights': [1, 2]}, 'out': 'a b#c'}
    """
    choices, changes = parse_overrides(overrides)
    return merged(choices, changes)
