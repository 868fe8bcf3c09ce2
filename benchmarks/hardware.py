"""What a benchmark runs on, in words."""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

_ASK_JAX = "from senone.runtime.devices import device_name; print(device_name())"


def output_of(command: Sequence[object], **environment: str) -> str:
    """The last line that a command prints."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)
    except OSError as error:
        raise SystemExit(f"cannot run {words[0]}: {error.strerror}") from None
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr[-2000:]}")
    return done.stdout.splitlines()[-1]


def processor() -> str:
    details = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{cores} cores of {named[1] if named else platform.machine()}"


def senone_device() -> str:
    """`cpu` or a GPU's name. Another process asks, so that this one holds no device."""
    return output_of([sys.executable, "-c", _ASK_JAX])
