"""JAX's compiled programs are kept in the user's cache."""

import os
import re
import warnings
from typing import Any

import jax

from senone.core.cache import writable_cache

_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '([\w.<>-]+)'")
_UNWRITTEN = "Error writing persistent compilation cache entry"


def keep_compilations() -> None:
    """A cache that the user has given JAX is left alone. With none that can be written, JAX compiles anew."""
    if "JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES" not in os.environ:
        # Processes that compile side by side remove each other's files from XLA's autotuning cache.
        jax.config.update("jax_persistent_cache_enable_xla_caches", "none")
    if jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        return
    folder = writable_cache("compilations", mode=0o700)  # private, as its contents are run
    if folder is None:
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    show_warning = warnings.showwarning

    def drop_damaged(message: Warning | str, *place: Any, **keys: Any) -> None:
        # JAX writes entries in place and never replaces one, so a kill can spoil it for good.
        # Its warning is the only sign of that, and names the program but not the entry.
        if damaged := _UNREADABLE.match(str(message)):
            for entry in folder.glob(f"{damaged[1]}-*"):
                entry.unlink(missing_ok=True)
        elif not str(message).startswith(_UNWRITTEN):  # a full disk costs only time
            show_warning(message, *place, **keys)

    warnings.showwarning = drop_damaged
