"""An extra holds packages that only some commands need."""

from importlib.util import find_spec

from senone.core.errors import SenoneError


def require_extra(extra: str, module: str, needed_by: str) -> None:
    # `find_spec` raises where a dotted name's parent is missing.
    if not (find_spec(module.partition(".")[0]) and find_spec(module)):
        raise SenoneError(f"{needed_by} needs an extra: pip install 'senone[{extra}]'")
