"""This module names, trusts, imports and digests a user's own model, loss or optimiser.

Settings hold such code as a dotted path. A file alone never makes us import one: the user must name it.
What cannot be imported, because a script, a function or a notebook made it, is named under `__main__`.
"""

import ast
import importlib
import inspect
import linecache
import logging
import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from senone.core.behaviour import Behaviour, is_installed, is_library
from senone.core.cache import fingerprint
from senone.core.errors import InputError, SenoneError
from senone.core.files import StrPath

logger = logging.getLogger(__name__)

TRUST_VARIABLE = "SENONE_TRUST"
_MAIN = "__main__"
_PYTHON = "py{}.{}-".format(*sys.version_info)
"""A digest of bytecode starts with this, because each version of Python has its own."""

Trust: TypeAlias = str | Callable[..., Any] | Collection[Any]
"""The user vouches for a dotted path, for the object itself, or for several of either."""


class _Source(NamedTuple):
    thing: object
    files: dict[str, str]
    digest: str


_trusted: set[str] = set()
"""This process has been handed these paths, or has been told to import them."""
_handed_over: dict[str, object] = {}
"""No import finds these objects."""
_first_read: dict[str, _Source] = {}


def resolve(dotted_path: str, key: str = "") -> Any:
    """Import what `dotted_path` names, and trust it from then on. Errors name the setting `key`.

    >>> resolve("math.sqrt")(9)
    3.0
    """
    setting = f"{key}={dotted_path}" if key else dotted_path
    module, _, name = dotted_path.rpartition(".")
    if not module or not all(dotted_path.split(".")):
        raise SenoneError(f"{setting} is not a dotted path, such as my_module.{name or 'name'}")
    try:
        found = _handed_over.get(dotted_path) or getattr(importlib.import_module(module), name, None)
    except ImportError as error:
        raise SenoneError(
            f"{setting}: {error}. Install the package, or add its folder to PYTHONPATH"
        ) from None
    except SyntaxError as error:
        raise InputError(error.filename or module, error.msg, error.lineno) from None
    if found is None and module == _MAIN:
        raise SenoneError(
            f"{setting} was defined in a script or a notebook. Define it again and pass the object itself, "
            f"as in senone.load(run, trust={name}), or put it in a module and name that"
        )
    if found is None:
        raise SenoneError(f"{setting}: {module} has no class or function {name}")
    _trusted.add(dotted_path)
    return found


def name_of(thing: Any) -> str:
    """Give a live class, function or optimiser a dotted path that this process resolves and trusts.

    >>> import json
    >>> name_of(json.dumps)
    'json.dumps'
    """
    if isinstance(thing, str):
        path = thing
    elif not (path := _importable_path(thing)):
        _hand_over(path := _main_path(thing), thing)
    _trusted.add(path)
    return path


def _importable_path(thing: Any) -> str:
    if isinstance(name := getattr(thing, "__qualname__", None), str) and name != "<lambda>":
        parts = str(thing.__module__).split(".")
        homes = [".".join(parts[: depth + 1]) for depth in range(len(parts))]
        # A library's shortest path is its public one. A user's longest leads to the fewest files.
        paths = [f"{home}.{name}" for home in (homes if is_library(homes[-1]) else homes[-1:])]
    else:
        modules = [(home, module) for home, module in list(sys.modules.items()) if inspect.ismodule(module)]
        paths = [
            f"{home}.{name}"
            for home, module in modules
            for name, value in list(vars(module).items())
            if value is thing and not is_library(home)
        ]
    for path in paths:
        module = sys.modules.get(path.rpartition(".")[0])
        if module is not sys.modules[_MAIN] and getattr(module, "__spec__", None) and _loaded(path) is thing:
            return path
    return ""


def _main_path(thing: Any) -> str:
    """Name an object for `__main__`. One with no name of its own is told from others by its digest."""
    if (name := getattr(thing, "__name__", "")).isidentifier():
        return f"{_MAIN}.{name}"
    kind = getattr(thing.func if isinstance(thing, partial) else thing, "__name__", type(thing).__name__)
    kind = "optimizer" if kind.startswith("GradientTransformation") else kind.strip("<>")
    return f"{_MAIN}.{kind}_{Behaviour(thing).digest[:8]}"


def _hand_over(path: str, thing: object) -> None:
    _handed_over.pop(path, None)
    if _loaded(path) is not thing:
        _handed_over[path] = thing
    _first_read[path] = _live_source(path, thing)


def _loaded(dotted_path: str) -> object:
    module, _, name = dotted_path.rpartition(".")
    return _handed_over.get(dotted_path) or getattr(sys.modules.get(module), name, None)


def is_trusted(dotted_path: str, named: Trust = ()) -> bool:
    """Say whether a file may make us import this path. A name without a dot is one of our own.

    What a script or a notebook once defined is taken from whatever in `named` has the same name.
    """
    if "." not in dotted_path:
        return True
    is_one = isinstance(named, str) or callable(named) or hasattr(named, "init")
    given: Any = [named] if is_one else named
    for each in (*given, *os.getenv(TRUST_VARIABLE, "").replace(",", " ").split()):
        is_path = isinstance(each, str)
        if dotted_path == (each if is_path else _importable_path(each)):
            return True
        if dotted_path == (f"{_MAIN}.{each.rpartition('.')[2]}" if is_path else _main_path(each)):
            _hand_over(dotted_path, resolve(each) if is_path else each)
            return True
    return dotted_path in _trusted


def require_trust(dotted_path: str, named: Trust, file: StrPath, key: str = "") -> None:
    """Refuse a path that only `file` names. `key` is the setting that holds it, if the file is a recipe."""
    if is_trusted(dotted_path, named):
        return
    module, _, name = dotted_path.rpartition(".")
    if module == _MAIN:
        raise InputError(
            file,
            f"needs {name}, which a script or a notebook defined. Define it again and pass the object "
            f"itself, as in senone.load(run, trust={name}). For a command, put it in a module and "
            f"set {TRUST_VARIABLE}=my_module.{name}",
        )
    ways = (
        f"{key}={dotted_path} to the command"
        if key
        else f"trust={dotted_path} to the keys or to senone.load, --trust {dotted_path} to recognize, "
        "align or export"
    )
    raise InputError(
        file,
        f"needs {dotted_path}, and importing that runs its code. If you trust it, add {ways}, "
        f"or set {TRUST_VARIABLE}={dotted_path}",
    )


def require_same_source(dotted_path: str, digest: str, file: StrPath) -> None:
    """Refuse to give the weights in `file`, which were trained with the source `digest`, to other code."""
    is_live, source = dotted_path.startswith(f"{_MAIN}."), _source(dotted_path)
    if is_live and not digest.startswith(_PYTHON):
        logger.warning("%s was trained under another Python, so edits of %s go unseen", file, dotted_path)
    elif digest != source.digest and (is_live or source.files):
        remedy = "define it as there" if is_live else "put that first on PYTHONPATH"
        raise InputError(
            file,
            f"the source of {dotted_path} has changed since this model was trained. The run keeps the old "
            f"source in its folder `source`; {remedy}",
        )


def typed_options(function: Callable[..., object], options: Mapping[str, Any]) -> dict[str, Any]:
    """Turn the command line's text into numbers and truth values, except where `function` takes a `str`.

    >>> typed_options(lambda name="": None, {"width": "384", "rate": "1e-3", "bias": "False", "name": "7"})
    {'width': 384, 'rate': 0.001, 'bias': False, 'name': '7'}
    """
    parameters = inspect.signature(function).parameters
    return {key: _typed(value, parameters.get(key)) for key, value in options.items()}


def _typed(value: Any, parameter: inspect.Parameter | None) -> Any:
    wants_text = parameter and (parameter.annotation in (str, "str") or isinstance(parameter.default, str))
    if wants_text or not isinstance(value, str):
        return value
    for kind in (int, float):
        with suppress(ValueError):
            return kind(value)
    return {"true": True, "false": False}.get(value.lower(), value)


def source_files(dotted_path: str) -> dict[str, str]:
    """Give the text of the module that holds `dotted_path`, and of the user's own modules that it imports.

    Each text stands under its path from the folder on `PYTHONPATH`, such as `lab/models.py`. Nothing is
    imported. Once the module has been, later edits do not count, because they are not what runs.
    """
    return _source(dotted_path).files


def source_digest(dotted_path: str) -> str:
    """Digest a module's source files, or the behaviour of what a script or a notebook defined."""
    return _source(dotted_path).digest


def _source(path: str) -> _Source:
    is_live = path.startswith(f"{_MAIN}.")
    thing = resolve(path) if is_live else _loaded(path)
    if thing is None or path not in _first_read or _first_read[path].thing is not thing:
        files = _read_source(path, own_package=path.partition(".")[0])
        _first_read[path] = (
            _live_source(path, thing) if is_live else _Source(thing, files, fingerprint(files))
        )
    return _first_read[path]


def _live_source(path: str, thing: object) -> _Source:
    behaviour = Behaviour(thing)
    files = {name: text for module in behaviour.imports for name, text in _read_source(module).items()}
    digest = _PYTHON + fingerprint(behaviour.digest, files)
    texts = {Path(file): "".join(linecache.getlines(file)) for file in behaviour.files}
    files |= {file.name: text for file, text in texts.items() if text and file.is_file()}
    if cells := [text for file, text in texts.items() if text and not file.is_file()]:
        files[f"{path.rpartition('.')[2]}_cells.py"] = "\n\n".join(reversed(cells))
    return _Source(thing, files, digest)


def _read_source(dotted_path: str, own_package: str = "") -> dict[str, str]:
    texts: dict[str, str] = {}
    waiting = [dotted_path]
    while waiting:
        for name, file in _files_along(waiting.pop(), own_package):
            if name not in texts:
                source = file.read_bytes()
                texts[name] = "\n".join(source.decode(errors="replace").splitlines()) + "\n"
                waiting += _imports(source, package=".".join(Path(name).parent.parts))
    return dict(sorted(texts.items()))


def _files_along(dotted_path: str, own_package: str) -> Iterator[tuple[str, Path]]:
    """Yield the files that importing this path would run, unless they are an installed library's."""
    top, *rest = dotted_path.split(".")
    spec = find_spec(top) if top not in ("senone", "optax", _MAIN) else None
    if spec is None:
        return
    for home in map(Path, spec.submodule_search_locations or [spec.origin or ""]):
        if top != own_package and is_installed(home):
            continue
        for depth in range(len(rest) + 1):
            stem = Path(top, *rest[:depth])
            for name in (stem / "__init__.py", stem.with_suffix(".py")):
                if (home.parent / name).is_file():
                    yield name.as_posix(), home.parent / name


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
