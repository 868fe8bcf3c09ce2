"""The shipped configs and recipe tables are in these folders."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries both folders inside the package; a checkout has them at its top level.
_HOME = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1]

CONF = _HOME / "conf"
RECIPES = _HOME / "recipes"
