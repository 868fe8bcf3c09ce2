"""A value counts as it was typed. Only lists, blocks and calls of functions have Hydra's syntax."""

import re
from functools import lru_cache
from itertools import accumulate
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from senone.core.errors import SenoneError
from senone.formats.yaml_config import MAX_DEPTH, TOO_DEEP

CALL = re.compile(r"(choice|range|interval|glob|tag|sort|shuffle|int|float|str|bool)\((.*)\)", re.DOTALL)

_ITEM = re.compile(r"""'(?:\\'|[^'])*'|"(?:\\"|[^"])*"|\$\{[^}]*\}|(?<=[(\[,])[^][(){},'"]+(?=[])\,])""")
_UNUSUAL = re.compile(r"[^\x00-\x7f]|[#~&!;<>^]")


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def typed_value(text: str) -> Any:
    """Give the text without its quotes, None, a list, a block, or what one of Hydra's functions gives.

    >>> [typed_value(text) for text in ("0.10", "'a,b'", "null", "[1, h#, 日本]", "int(2.5)")]
    ['0.10', 'a,b', None, [1, 'h#', '日本'], 2]
    """
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        return text[1:-1].replace("\\" + text[0], text[0])
    if not (text.startswith(("[", "{")) or CALL.fullmatch(text)):
        return None if text == "null" else text
    override = parsed(text)
    if override.is_sweep_override():
        sweeper = " hydra/sweeper=optuna" if override.is_interval_sweep() else ""
        raise SenoneError(f"{text} is several values, for a sweep; add --multirun{sweeper}")
    return override.value()


@lru_cache(maxsize=4096)
def parsed(text: str) -> Override:
    """Have Hydra read a value, once the items that its grammar lacks are in quotes."""
    if max(accumulate((letter in "[{(") - (letter in "]})") for letter in text), default=0) > MAX_DEPTH:
        raise SenoneError(f"{text[:20]}...: {TOO_DEEP}")
    try:
        return OverridesParser.create().parse_override("key=" + _ITEM.sub(_quoted_if_unusual, text))
    except (HydraException, ValueError) as error:
        reason = re.search(r"Error while evaluating .*?': (.*)", str(error))
        advice = reason[1] if reason else "a list is [a,b], with quotes around unusual items"
        raise SenoneError(f"cannot read {text!r}: {advice}") from None


def _quoted_if_unusual(item: re.Match[str]) -> str:
    is_bare = not item[0].startswith(("'", '"', "${"))
    return quoted(item[0].strip()) if is_bare and _UNUSUAL.search(item[0]) else item[0]
