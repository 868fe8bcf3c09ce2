"""Check the fields of a front end, and fill them from an HTK config."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, TypeVar

from senone.core.errors import Faults, SenoneError
from senone.formats.htk_config import HtkConfig

Settings = TypeVar("Settings")


class BadSetting(SenoneError):
    """This is a fault in the value of one field."""

    def __init__(self, field: str, value: object, cause: str) -> None:
        super().__init__(field, value, cause)
        self.key, self.value, self.cause = htk_key(field), value, cause

    def __str__(self) -> str:
        return f"{self.key} = {self.value}: {self.cause}"


def htk_key(field: str) -> str:
    return field.replace("_", "").upper()


def check_ranges(settings: object, **ranges: tuple[float, float]) -> None:
    with Faults() as faults:
        for field, (least, most) in ranges.items():
            value = getattr(settings, field)
            if value is not None and not least <= value <= most:
                faults.add(BadSetting(field, value, f"must be from {least:,} to {most:,}"))


@contextmanager
def placing_faults(config: HtkConfig) -> Iterator[None]:
    """Give each bad setting raised in the block the file and line that set it."""
    with Faults() as faults:
        try:
            yield
        except SenoneError as raised:
            faults.add(raised)
        for index, error in enumerate(faults.errors):
            if isinstance(error, BadSetting) and error.key in config.entries:
                faults.errors[index] = config.entries[error.key].fault(error.cause)


def settings_from_config(kind: type[Settings], config: HtkConfig, **overrides: Any) -> Settings:
    """Fill a dataclass whose fields are HTK's keys in snake_case, and are bool, int, float or str."""
    values: dict[str, Any] = {}
    with Faults() as faults:
        for field in fields(kind):  # type: ignore[arg-type]
            if htk_key(field.name) in config.entries and field.name != "type":  # which is not HTK's
                parse: Any = field.type if field.type in (bool, int, str) else float
                with faults.caught():
                    values[field.name] = config.get(htk_key(field.name), parse, None)
    with placing_faults(config):
        return kind(**values | overrides)
