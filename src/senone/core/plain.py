"""Settings dataclasses are turned to and from the plain dictionaries of config files.

A key matches a field whatever its case and underscores, so `miniBatchMode` fills `minibatch_mode`. A field's
metadata may give `aliases`, other keys for it, or `inline`: its named blocks stand directly in the parent.
A class with variants is a `core.choice.Choice`.
"""

import dataclasses
import difflib
import types
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from senone.core.errors import Faults, SenoneError
from senone.core.schedule import Schedule, parse_number

Settings = TypeVar("Settings")

_CAPITALS = {"cv", "l1", "l2", "lr", "mb", "nag", "sa", "scp", "sgd"}
_SPELLINGS = {"cv_reader": "cvReader", "scp_file": "scpFile", "auto_adjust": "AutoAdjust"}
_BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def folded(key: object) -> str:
    return str(key).replace("_", "").lower()


def folded_keys(kind: Any) -> set[str]:
    """Give the folded keys of a settings class."""
    return {folded(field.name) for field in dataclasses.fields(kind)}


def spelling(field_name: str) -> str:
    """Spell a field's key as CNTK writes it.

    >>> spelling("learning_rates_per_mb"), spelling("sgd")
    ('learningRatesPerMB', 'SGD')
    """
    words = [word.upper() if word in _CAPITALS else word for word in field_name.split("_")]
    return _SPELLINGS.get(field_name) or words[0] + "".join(word[0].upper() + word[1:] for word in words[1:])


def merged(base: Any, update: Any) -> Any:
    """Lay `update` over `base`, block by block. Keys that differ only in spelling are one key.

    >>> merged({"SGD": {"maxEpochs": 25, "epochSize": 0}}, {"sgd": {"maxepochs": 2}})
    {'SGD': {'maxEpochs': 2, 'epochSize': 0}}
    """
    if not isinstance(update, Mapping):
        return update
    result = dict(base) if isinstance(base, Mapping) else {}
    for key, value in update.items():
        key = next((known for known in result if folded(known) == folded(key)), key)
        result[key] = merged(result.get(key), value)
    return result


def flattened(plain: Any, prefix: str = "") -> dict[str, Any]:
    """Give each value under its dotted key.

    >>> flattened({"SGD": {"maxEpochs": 2}, "seed": 0})
    {'SGD.maxEpochs': 2, 'seed': 0}
    """
    if not isinstance(plain, Mapping):
        return {prefix: plain}
    return {k: v for key, value in plain.items() for k, v in flattened(value, child_key(prefix, key)).items()}


def to_plain(value: Any) -> Any:
    """Give values that JSON or YAML can hold, and that `from_plain` turns back."""
    if isinstance(value, Schedule | Path):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if dataclasses.is_dataclass(value):
        plain: dict[str, Any] = {}
        for field in dataclasses.fields(value):
            content = to_plain(getattr(value, field.name))
            plain.update(content if field.metadata.get("inline") else {spelling(field.name): content})
        return plain
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    return [to_plain(item) for item in value] if isinstance(value, tuple | list) else value


def without_defaults(value: Any) -> Any:
    """Give `to_plain` without the keys at their defaults, so that a class may gain keys unnoticed."""
    if isinstance(value, Mapping):
        return {key: without_defaults(item) for key, item in value.items()}
    if isinstance(value, Schedule) or not dataclasses.is_dataclass(value):
        return to_plain(value)
    plain = {
        spelling(field.name): without_defaults(content)
        for field in dataclasses.fields(value)
        if (content := getattr(value, field.name)) != default_of(field)
    }
    # An optional block is there, though it has no key left.
    name: str = getattr(value, "name_when_empty", type(value).__name__)
    return plain or name


def default_of(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def from_plain(kind: type[Settings], value: Any, key: str = "") -> Settings:
    """Fill a settings class. Values may be text. Every unknown key and bad value is reported."""
    return _convert(kind, value, key)


def child_key(key: str, name: object) -> str:
    return f"{key}.{name}" if key else str(name)


def _convert(kind: Any, value: Any, key: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin is types.UnionType or type(None) in arguments:
        if value is None and type(None) in arguments:
            return None
        options = [option for option in arguments if option is not type(None)]
        return _convert(max(options, key=lambda option: _keys_known(option, value)), value, key)
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [] if value is None else [value]
        return tuple(_convert(arguments[0], item, key) for item in items)
    if origin is dict or (origin is None and dataclasses.is_dataclass(kind)):
        if not isinstance(value, Mapping):
            raise SenoneError(f"{key} is a block of keys, not the value {value!r}")
        if origin is None:
            kind, value = kind.narrowed(value, key) if hasattr(kind, "narrowed") else (kind, value)
            return _fill(kind, value, key)
        given = {str(name): item for name, item in value.items() if item is not None}
        return {name: _convert(arguments[1], item, child_key(key, name)) for name, item in given.items()}
    if value is None or isinstance(value, Mapping) or (isinstance(value, list) and origin is not Schedule):
        raise SenoneError(f"{key} needs a single value, not {'null' if value is None else value}")
    try:
        return _scalar(kind, ":".join(map(str, value)) if isinstance(value, list) else str(value))
    except ValueError as error:
        raise SenoneError(f"{key}: {error}") from None


def _scalar(kind: Any, text: str) -> Any:
    if get_origin(kind) is Schedule:
        return Schedule.parse(text, get_args(kind)[0])
    if kind in (int, float):
        return parse_number(text, kind)
    if kind is Path:
        if not text:
            raise ValueError("the path is empty")
        try:
            return Path(text).expanduser().absolute()
        except RuntimeError:
            raise ValueError(f"{text!r} starts with the home of a user who does not exist") from None
    if kind is str:
        return text
    choices = _BOOLEANS if kind is bool else {str(member.value).lower(): member for member in kind}
    if text.strip().lower() not in choices:
        names = ["true", "false"] if kind is bool else [str(member.value) for member in kind]
        raise ValueError(f"{text!r} is not one of {', '.join(names)}")
    return choices[text.strip().lower()]


def fields_by_key(kind: Any) -> dict[str, dataclasses.Field[Any]]:
    fields = [field for field in dataclasses.fields(kind) if field.init and not field.metadata.get("inline")]
    return {
        folded(name): field for field in fields for name in (field.name, *field.metadata.get("aliases", ()))
    }


def _keys_known(kind: Any, value: Any) -> int:
    is_block = dataclasses.is_dataclass(kind) and isinstance(value, Mapping)
    return len(fields_by_key(kind).keys() & set(map(folded, value))) if is_block else 0


def _fill(kind: Any, block: Mapping[str, Any], key: str) -> Any:
    hints, fields = get_type_hints(kind), fields_by_key(kind)
    inline = next((field.name for field in dataclasses.fields(kind) if field.metadata.get("inline")), None)
    given: dict[str, Any] = {}
    with Faults() as faults:
        for name, value in block.items():
            with faults.caught():
                if field := fields.get(folded(name)):
                    hint = hints[field.name]
                    if value is not None or type(None) in get_args(hint):  # else null is the default
                        given[field.name] = _convert(hint, value, child_key(key, spelling(field.name)))
                elif inline and (value is None or isinstance(value, Mapping)):
                    given.setdefault(inline, {}).update(_convert(hints[inline], {name: value}, key))
                else:
                    raise SenoneError(_unknown_key(name, key, fields))
    for field in fields.values():
        if field.name not in given and field.default is field.default_factory is dataclasses.MISSING:
            raise SenoneError(f"{child_key(key, spelling(field.name))} is not set")
    return kind(**given)


def _unknown_key(name: str, key: str, fields: Mapping[str, dataclasses.Field[Any]]) -> str:
    message = f"{child_key(key, name)} is not a key that senone supports"
    if close := difflib.get_close_matches(folded(name), fields, n=1, cutoff=0.75):
        return f"{message}; did you mean {child_key(key, spelling(fields[close[0]].name))}?"
    return (
        f"{message}; the keys here are {', '.join(dict.fromkeys(spelling(f.name) for f in fields.values()))}"
    )
