"""The source of a user's own class or function. It is found without running any of it."""

import ast
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib.util import find_spec, resolve_name
from pathlib import Path
from weakref import WeakKeyDictionary

from senone.core.cache import fingerprint

_first_read: WeakKeyDictionary[object, dict[str, str]] = WeakKeyDictionary()


def source_files(dotted_path: str) -> dict[str, str]:
    """Give the text of the module that holds `dotted_path`, and of the user's own modules that it imports.

    Each text stands under its path from the folder on `PYTHONPATH`, such as `lab/models.py`.
    Once the module has been imported, later edits do not count, because they are not what runs.
    """
    module, _, name = dotted_path.rpartition(".")
    if (imported := getattr(sys.modules.get(module), name, None)) is None:
        return _read_source(dotted_path)
    if imported not in _first_read:
        _first_read[imported] = _read_source(dotted_path)
    return _first_read[imported]


def _read_source(dotted_path: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    own_package = dotted_path.partition(".")[0]
    waiting = [dotted_path]
    while waiting:
        for name, file in _files_along(waiting.pop(), own_package):
            if name not in texts:
                source = file.read_bytes()
                texts[name] = "\n".join(source.decode(errors="replace").splitlines()) + "\n"
                waiting += _imports(source, package=".".join(Path(name).parent.parts))
    return dict(sorted(texts.items()))


def source_digest(dotted_path: str) -> str:
    return fingerprint(source_files(dotted_path))


def _files_along(dotted_path: str, own_package: str) -> Iterator[tuple[str, Path]]:
    """Yield the files that importing this path would run, unless they are an installed library's."""
    top, *rest = dotted_path.split(".")
    spec = find_spec(top) if top not in ("senone", "__main__") else None
    if spec is None:
        return
    for home in map(Path, spec.submodule_search_locations or [spec.origin or ""]):
        if top != own_package and _is_installed(home):
            continue
        for depth in range(len(rest) + 1):
            stem = Path(top, *rest[:depth])
            for name in (stem / "__init__.py", stem.with_suffix(".py")):
                if (home.parent / name).is_file():
                    yield name.as_posix(), home.parent / name


def _is_installed(path: Path) -> bool:
    libraries = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return not path.is_absolute() or any(map(path.is_relative_to, libraries))


def _imports(source: bytes, package: str) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
        paths = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        for node in nodes:
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                paths += [f"{module}.{alias.name}" for alias in node.names]
    except (SyntaxError, ImportError):  # importing the module reports these, with their lines
        return []
    return paths
