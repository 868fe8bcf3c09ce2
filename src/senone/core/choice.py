"""A choice is a block of settings in which one key, such as `model.type`, decides what the others are."""

import pkgutil
from collections.abc import Mapping
from typing import Any, ClassVar, Self, get_type_hints

from senone.core.errors import Faults, SenoneError
from senone.core.plain import child_key, default_of, fields_by_key, folded, from_plain, spelling, to_plain


class _BuildsVariant(type):
    def __call__(cls: Any, *args: Any, **values: Any) -> Any:
        values = dict(**dict(zip(cls.__match_args__[: len(args)], args, strict=True)), **values)
        variant, values = cls.narrowed(values)
        return type.__call__(variant, **values)


class Choice(metaclass=_BuildsVariant):
    """A base dataclass of settings derives from this, and each of its variants derives from the base.

    Calling the base gives the variant, as `pathlib.Path` does, and so does `from_plain`. Calling a variant
    fills in its name.

    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class Window(Choice):
    ...     chosen_by, variants = "shape", {}
    ...     shape: str = "hann"
    >>> class Hann(Window): ...
    >>> @dataclass(frozen=True)
    ... class Kaiser(Window):
    ...     beta: float = 8.6
    >>> Window.variants.update(hann=Hann, kaiser=Kaiser)
    >>> Window("kaiser", beta=5.0), Kaiser(), from_plain(Window, {"beta": "8.6"})
    (Kaiser(shape='kaiser', beta=5.0), Kaiser(shape='kaiser', beta=8.6), Hann(shape='hann'))
    >>> from_plain(Window, {"beta": 5}, "window")
    Traceback (most recent call last):
    senone.core.errors.SenoneError: window.beta does not apply to window.shape=hann; it is for kaiser
    """

    chosen_by: ClassVar[str]
    """This field of the base, a `str`, holds the variant's name. Variants do not declare it again."""
    variants: ClassVar[Mapping[str, Any]]
    """Each name, in lower case, has its class, or a "module:Class" that is imported on use."""

    @classmethod
    def default_name(cls, keys: set[str]) -> str:
        """Name the variant of a block that has these folded keys, but no name."""
        return to_plain(getattr(cls, cls.chosen_by))

    @classmethod
    def variant(cls, name: str) -> type[Self] | None:
        """Give the class for a name, if it has one. A base may override this to know further names."""
        entry = cls.variants.get(name.lower())
        return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry

    @classmethod
    def known_names(cls) -> str:
        return ", ".join(cls.variants)

    @classmethod
    def foreign_keys(cls, name: str) -> set[str]:
        """Give the folded keys that other variants have and this one lacks. An unknown name has none."""
        own = cls.variant(name)
        keys = {key for other in cls.variants for key in fields_by_key(cls.variant(other))}
        return keys - fields_by_key(own).keys() if own else set()

    @classmethod
    def narrowed(cls, block: Mapping[str, Any], key: str = "") -> tuple[type[Self], dict[str, Any]]:
        """Give the variant that a block chooses, and the block without the keys of other variants.

        Such keys must have their defaults, which they do in a stored config that lists them all.
        """
        chooser = child_key(key, spelling(cls.chosen_by))
        rest = {name: value for name, value in block.items() if folded(name) != folded(cls.chosen_by)}
        given = next((block[name] for name in block if name not in rest), None)
        if given is None:
            entries = (cls, f"{cls.__module__}:{cls.__name__}")
            given = next((name for name, entry in cls.variants.items() if entry in entries), None)
        if given is None:
            given = cls.default_name(set(map(folded, rest)))
        name = from_plain(str, to_plain(given), chooser).strip()
        name = name.lower() if name.lower() in cls.variants else name
        if not (variant := cls.variant(name)):
            raise SenoneError(f"{chooser}: {name!r} is not one of {cls.known_names()}")
        variant = cls if issubclass(cls, variant) else variant
        own = fields_by_key(variant)
        with Faults() as faults:
            for stranger in [each for each in rest if folded(each) not in own]:
                with faults.caught():
                    if cls._is_idle(stranger, rest[stranger], key, f"{chooser}={name}"):
                        del rest[stranger]
        return variant, {cls.chosen_by: name, **rest}

    @classmethod
    def _is_idle(cls, stranger: str, value: Any, key: str, choice: str) -> bool:
        """Tell whether a key is another variant's and has its default. Any other value is refused."""
        takers = []
        for name in cls.variants:
            other = cls.variant(name)
            if field := fields_by_key(other).get(folded(stranger)):
                path, hint = child_key(key, spelling(field.name)), get_type_hints(other)[field.name]
                defaults = (default_of(field), *field.metadata.get("stored_defaults", ()))
                if value is None or from_plain(hint, to_plain(value), path) in defaults:
                    return True
                takers.append(name)
        if takers:
            raise SenoneError(f"{path} does not apply to {choice}; it is for {' or '.join(takers)}")
        return False
