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
    """This field of the base holds the variant's name."""
    variants: ClassVar[Mapping[str, Any]]
    """Each name, in lower case, has its class, or a "module:Class" that is imported on use.

    An entry may describe the names that an overriding `variant` sends to it, for messages to list.
    """

    block: ClassVar[str] = ""
    """Messages call the block this when it is built in Python."""
    drops_defaults: ClassVar[bool] = True
    """Another variant's key is passed over if it has its default, since stored configs list them all."""

    @classmethod
    def default_name(cls, keys: set[str]) -> str:
        """Name the variant of a block that has these folded keys, but no name."""
        return to_plain(getattr(cls, cls.chosen_by))

    @classmethod
    def variant(cls, name: str) -> type[Self] | None:
        """Give the class for a name, if it has one. A base may override this to know further names."""
        entry = cls.variants.get(name)
        return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry

    @classmethod
    def foreign_keys(cls, name: str) -> set[str]:
        """Give the folded keys that other variants have and this one lacks. An unknown name has none."""
        own = cls.variant(name.lower()) or cls.variant(name)
        keys = {key for other in cls.variants for key in fields_by_key(cls.variant(other))}
        return keys - fields_by_key(own).keys() if own else set()

    @classmethod
    def narrowed(cls, block: Mapping[str, Any], key: str = "") -> tuple[type[Self], dict[str, Any]]:
        """Give the variant that a block chooses, and the block without the keys of other variants."""
        key = key or cls.block
        chooser = child_key(key, spelling(cls.chosen_by))
        rest = {name: value for name, value in block.items() if folded(name) != folded(cls.chosen_by)}
        given = next((block[name] for name in block if name not in rest), None)
        if given is None:
            entries = (cls, f"{cls.__module__}:{cls.__name__}")
            given = next((name for name, entry in cls.variants.items() if entry in entries), None)
        if given is None:
            given = cls.default_name(set(map(folded, rest)))
            if "variants" not in vars(cls) and not issubclass(cls, cls.variant(given) or cls):
                raise TypeError(f"{cls.__name__} is not in the table of variants, so it needs a {chooser}")
        name = from_plain(str, to_plain(given), chooser).strip()
        name = name.lower() if name.lower() in cls.variants else name
        if not (variant := cls.variant(name)):
            raise SenoneError(f"{chooser}: {name!r} is not one of {', '.join(cls.variants)}")
        variant = cls if issubclass(cls, variant) else variant
        own, kept = fields_by_key(variant), {cls.chosen_by: name}
        with Faults() as faults:
            for each, value in rest.items():
                with faults.caught():
                    if folded(each) in own or not cls._is_idle(each, value, key, f"{chooser}={name}"):
                        kept[each] = value
            if faults.errors:  # The faults of the other keys are told with them.
                with faults.caught():
                    from_plain(variant, to_plain(kept), key)
        return variant, kept

    @classmethod
    def _is_idle(cls, stranger: str, value: Any, key: str, choice: str) -> bool:
        """Tell whether a key is another variant's and has its default. Any other value is refused."""
        takers = []
        for name in cls.variants:
            other = cls.variant(name)
            if field := fields_by_key(other).get(folded(stranger)):
                path, hint = child_key(key, spelling(field.name)), get_type_hints(other)[field.name]
                defaults = (default_of(field), *field.metadata.get("stored_defaults", ()))
                if value is None or (
                    cls.drops_defaults and from_plain(hint, to_plain(value), path) in defaults
                ):
                    return True
                takers.append(name)
        if takers:
            raise SenoneError(f"{path} does not apply to {choice}; it is for {', '.join(takers)}")
        return False
