"""A job's process starts here: `python -m senone.cli.sweep PERMIT COMMAND ...`."""

import os
import signal
import sys
import threading
import time
from pathlib import Path

from senone.cli.main import main


def _stop_with_the_sweep(permit: Path, parent: int) -> None:
    while permit.exists() and os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    # Ctrl-C is the sweep's to handle. SIGUSR2, which announces the end of the job's time, is submitit's.
    for number in (signal.SIGINT, signal.SIGUSR2):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_stop_with_the_sweep, args=(Path(sys.argv[1]), os.getppid()), daemon=True).start()
    sys.exit(main(sys.argv[2:]))
