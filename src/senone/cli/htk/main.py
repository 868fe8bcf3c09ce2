"""`senone htk TOOL ...`. Each tool is imported on use, so that the text tools start without JAX."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from senone.core.errors import SenoneError
from senone.core.inputs import guarding_inputs

TOOLS = {
    "HBuild": "hbuild",
    "HCompV": "hcompv",
    "HCopy": "hcopy",
    "HDMan": "hdman",
    "HERest": "herest",
    "HHEd": "hhed",
    "HInit": "hinit",
    "HLEd": "hled",
    "HList": "hlist",
    "HLStats": "hlstats",
    "HParse": "hparse",
    "HQuant": "hquant",
    "HRest": "hrest",
    "HResults": "hresults",
    "HSGen": "hsgen",
    "HSmooth": "hsmooth",
    "HVite": "hvite",
    "MakeProtoHMMSet": "make_proto_hmm_set",
}
"""Each tool's module in this package, which has `main(arguments)`."""
_OBJECTS_PER_COLLECTION = 500_000


def main(arguments: Sequence[str]) -> None:
    name, *rest = arguments or ["--help"]
    modules = {tool.lower(): module for tool, module in TOOLS.items()} | {"link": "link"}
    if name in ("-h", "--help"):
        print("usage: senone htk TOOL [flags] ...   run a tool; with no arguments it lists its flags")
        print("       senone htk link DIR           write launchers under the tools' own names")
        print(f"\ntools: {' '.join(sorted(TOOLS))}")
    elif name.lower() in modules:
        with guarding_inputs(), _collecting_seldom():
            _load(f"senone.cli.htk.{modules[name.lower()]}").main(rest)
    else:
        raise SenoneError(f"there is no HTK tool {name!r} here; choose from {', '.join(sorted(TOOLS))}")


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Modules and models live to the end, so keep the garbage collector from searching them many times."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _load(name: str) -> ModuleType:
    if name not in sys.modules:
        import_module(name)
        gc.freeze()  # which also spares a search at exit
    return sys.modules[name]
