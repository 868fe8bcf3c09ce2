"""A job is a process of its own, so that no crash and no state of JAX reaches another."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from senone.cli.main import ERROR_PREFIX
from senone.core.files import write_text

LOG_FILE = "log.txt"


@dataclass(frozen=True)
class JobProcess:
    arguments: list[str]
    """These follow `senone` on the command line."""
    failure_file: Path
    permit: Path
    """The job runs only while this file exists. A signal would not reach every launcher's jobs."""
    in_foreground: bool
    requeues: bool
    """This is true if the launcher queues a preempted job again."""
    environment: dict[str, str | None]
    """These variables are changed. None removes one."""

    def __call__(self) -> None:
        if not self.in_foreground:  # Ctrl-C reaches a launcher's workers too, but is the sweep's to handle
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        if not self.permit.exists():
            return
        self.failure_file.unlink(missing_ok=True)  # Slurm may have queued the job again
        status, errors = self._run()
        # Slurm warns of preemption with SIGTERM, at which the run saves and stops. The job must still be
        # running when its time is up, or it would count as ended and not be queued again.
        while self.requeues and status == -signal.SIGTERM and self.permit.exists():
            status, errors = self._run()
        if status and self.permit.exists():
            write_text(self.failure_file, _cause(status, errors) + "\n")

    def _run(self) -> tuple[int, str]:
        command = [sys.executable, "-P", "-u", "-m", "senone.cli.sweep", str(self.permit), *self.arguments]
        variables = {
            name: text for name, text in {**os.environ, **self.environment}.items() if text is not None
        }
        with ExitStack() as stack:
            log_file = self.failure_file.with_name(LOG_FILE)
            log = None if self.in_foreground else stack.enter_context(log_file.open("a", buffering=1))
            job = stack.enter_context(
                subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=subprocess.PIPE,
                    errors="replace",
                    env=variables,
                )
            )
            errors = ""
            try:
                for line in job.stderr or ():
                    errors += line
                    if log or ERROR_PREFIX not in errors:  # the sweep itself shows the failure
                        print(line, end="", file=log or sys.stderr, flush=True)
            except KeyboardInterrupt:  # the second one, which does not wait
                job.kill()
                raise
            except BaseException:  # as when Slurm's time is up
                job.terminate()
                raise
            return job.wait(), errors


def logged_device(folder: Path) -> str | None:
    """Give the device that a job's log names last."""
    log = folder / LOG_FILE
    named = (
        re.findall(r"^Device: (.*)", log.read_text(errors="replace"), re.MULTILINE) if log.exists() else []
    )
    return named[-1] if named else None


def _cause(status: int, errors: str) -> str:
    r"""Say why a job failed.

    >>> _cause(1, "senone: warning: a\nsenone: error: b\n"), _cause(1, "Traceback\nKeyError: 1\n")
    ('b', 'KeyError: 1')
    >>> _cause(-9, "")
    'it was ended by SIGKILL, as happens when memory runs out'
    """
    if status < 0:
        hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
        return f"it was ended by {signal.Signals(-status).name}{hint}"
    if ERROR_PREFIX in errors:
        return errors.partition(ERROR_PREFIX)[2].strip()
    return errors.strip().rpartition("\n")[2] or f"it ended with status {status}"
