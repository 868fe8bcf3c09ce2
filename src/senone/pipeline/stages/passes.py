"""The likelihood after each pass of training HMMs, as the lines of `metrics.jsonl`."""

import json
from collections.abc import Mapping
from pathlib import Path

from senone.core.files import write_text
from senone.training.file_names import METRICS_FILE


class PassLog:
    """It writes beside the cached models, whose files a run copies into its own folder.

    `earlier` holds the files of the models that this training starts from, so that their passes come first.
    """

    def __init__(self, folder: Path, earlier: Mapping[str, str] | None = None) -> None:
        self._file, self._lines = folder / METRICS_FILE, (earlier or {}).get(METRICS_FILE, "").splitlines()

    def __call__(self, stage: str, gaussians: int, log_likelihood_per_frame: float) -> None:
        """Record a pass. A report draws a line for each `stage`."""
        record = {"epoch": len(self._lines) + 1, "stage": stage, "gaussians": int(gaussians)}
        self._lines.append(json.dumps(record | {"train_log_likelihood": float(log_likelihood_per_frame)}))
        write_text(self._file, "\n".join(self._lines) + "\n")
