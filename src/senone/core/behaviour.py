"""This module digests what a live function, class or optimiser does, wherever it was defined.

It follows the user's bytecode to the globals and closed-over values that it reads, so comments, line
numbers and the rest of a script do not count. A library's function or class counts by its name.
"""

import dis
import hashlib
import sys
import sysconfig
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LAYOUT = {"NOP", "RESUME", "EXTENDED_ARG", "PUSH_NULL", "COPY_FREE_VARS"}
"""These instructions come and go with the code around a definition."""
_FRAMEWORKS = ("senone", "jax", "jaxlib", "flax", "optax", "numpy")
"""These are libraries even when they run from a checkout."""
_BOOKKEEPING = ("__", "_abc_", "_pytree__")
"""Python and Flax add attributes with these prefixes to a class."""


def is_installed(path: Path) -> bool:
    in_packages = {"site-packages", "dist-packages"} & set(path.parts)
    return not path.is_absolute() or bool(in_packages) or path.is_relative_to(sysconfig.get_path("stdlib"))


def is_library(module: str) -> bool:
    if module == "__main__" or module not in sys.modules:
        return False
    file = vars(sys.modules[module]).get("__file__") or ""
    return module.partition(".")[0] in _FRAMEWORKS or is_installed(Path(file))


class Behaviour:
    """A behaviour has the `digest` of one object, and notes where the user's part of it is written.

    >>> def scaled(factor):
    ...     return lambda x: factor * x
    >>> [Behaviour(scaled(factor)).digest == Behaviour(scaled(2)).digest for factor in (2, 3)]
    [True, False]
    """

    def __init__(self, thing: object) -> None:
        self.files: dict[str, None] = {}
        """These are the files and notebook cells of the user's functions, in order."""
        self.imports: set[str] = set()
        """These modules are used whole or imported by a function, so only their files can speak for them."""
        self._seen: dict[int, tuple[int, object]] = {}
        self.digest = hashlib.sha256(repr(self._described(thing)).encode()).hexdigest()[:16]

    def _described(self, thing: Any) -> object:
        if thing is None or type(thing) in (bool, int, float, complex, str, bytes):
            return thing
        if isinstance(thing, tuple):
            return type(thing).__name__, *map(self._described, thing)
        if isinstance(thing, set | frozenset):
            return sorted(Behaviour(each).digest for each in thing)
        if isinstance(thing, ModuleType):
            if not is_library(thing.__name__):
                self.imports.add(thing.__name__)
            return "module", thing.__name__
        if name := _library_name(thing):
            return "library", name
        if id(thing) in self._seen:
            return "again", self._seen[id(thing)][0]
        self._seen[id(thing)] = len(self._seen), thing  # holding the object keeps its id its own
        if isinstance(thing, FunctionType):
            return self._function(thing)
        return type(thing).__name__, *map(self._described, _parts(thing))

    def _function(self, function: FunctionType) -> object:
        code, values = function.__code__, {}
        if not is_library(function.__globals__.get("__name__", "")):
            self.files[code.co_filename] = None
            values = dict(function.__globals__)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # the variable has no value yet
                values[name] = cell.cell_contents
        defaults = function.__defaults__, function.__kwdefaults__
        return self._described(defaults), list(self._steps(code, values))

    def _steps(self, code: CodeType, values: Mapping[str, object]) -> Iterator[object]:
        """Yield the arguments and instructions of `code`, with the value of each outer variable it reads."""
        yield code.co_argcount, code.co_kwonlyargcount, code.co_varnames
        steps = [step for step in dis.get_instructions(code) if step.opname not in _LAYOUT]
        offsets = [step.offset for step in steps]
        for index, step in enumerate(steps):
            name, argument = step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), step.argval
            if step.opcode in dis.hasjrel:
                argument = bisect_left(offsets, argument)
            elif step.opcode in dis.hasconst:
                argument = code.co_consts[step.arg or 0]
            elif name == "IMPORT_NAME" and not is_library(argument):
                self.imports.add(argument)
            elif name in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF") and argument not in code.co_cellvars:
                name, argument = "LOAD", (argument, _part_read(values.get(argument), steps[index + 1 :]))
            if isinstance(argument, CodeType):
                yield list(self._steps(argument, values))
            else:
                yield name, self._described(argument)


def _library_name(thing: Any) -> str | None:
    """Name a library's function or class without its private modules, which move between releases."""
    module, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str) and is_library(module)):
        return None
    is_fixed = isinstance(thing, type) or vars(sys.modules[module]).get(name) is thing
    return f"{module.partition('.')[0]}.{name}" if is_fixed else None


def _part_read(value: Any, following: list[dis.Instruction]) -> object:
    """Narrow `args` to `args.width`, or `config` to `config["width"]`, if that is all the code takes."""
    match following:
        case [step, *rest] if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            if isinstance(value, ModuleType) and is_library(value.__name__):
                return value
            if not isinstance(value, type) and step.argval in getattr(value, "__dict__", ()):
                return _part_read(vars(value)[step.argval], rest)
        case [key, step, *rest] if (key.opname, step.opname) == ("LOAD_CONST", "BINARY_SUBSCR"):
            if isinstance(value, dict) and key.argval in value:
                return _part_read(value[key.argval], rest)
    return value


def _parts(thing: Any) -> list[object]:
    """List what decides how a class, a container or any other object behaves."""
    if isinstance(thing, type):
        members = vars(thing).items()
        return [thing.__bases__, *(m for m in members if callable(m[1]) or not m[0].startswith(_BOOKKEEPING))]
    if isinstance(thing, list):
        return thing
    if isinstance(thing, dict):
        return list(thing.items())
    if isinstance(thing, property):
        return [thing.fget, thing.fset]
    if isinstance(thing, cached_property):
        return [thing.func]
    if hasattr(thing, "__wrapped__"):  # jax.jit, jax.custom_vjp, staticmethod and their like
        return [thing.__wrapped__, *filter(callable, getattr(thing, "__dict__", {}).values())]
    if hasattr(thing, "__array__"):
        with suppress(TypeError):  # a random key is no array to NumPy
            if (array := np.asarray(thing)).dtype.hasobject:
                return [array.tolist()]
            return [str(array.dtype), array.shape, hashlib.sha256(array.tobytes()).digest()]
        return [repr(thing)]
    with suppress(Exception):  # a lock or an open file has no state to pickle
        recipe = thing.__reduce_ex__(4)
        return [recipe] if isinstance(recipe, str) else [*recipe[:3], *(list(x or ()) for x in recipe[3:5])]
    return [type(thing), getattr(thing, "__dict__", None)]
