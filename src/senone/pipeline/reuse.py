"""Decoding or scoring a finished run's network in another way, without training it again."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from senone.core.errors import InputError
from senone.core.files import replacing
from senone.pipeline.runs.folder import same_training
from senone.pipeline.settings import NetworkExperiment
from senone.training.file_names import METRICS_FILE, all_checkpoints
from senone.training.train import Trained

logger = logging.getLogger(__name__)


def reusing_training(job: NetworkExperiment, folder: Path, train: Callable[[], Trained]) -> Trained:
    """Lay such a run's checkpoints in `folder`, so that `train` finds nothing left to do."""
    is_alone = not (job.parallel.coordinator or job.parallel.slurm)
    source = same_training(job, folder) if is_alone else None
    files = all_checkpoints(source) if source else []
    if not (source and files):
        return train()
    logger.info("Reusing the training of %s, which differs only in decoding or scoring", source)
    names = [file.relative_to(source) for file in (*source.glob(f"**/{METRICS_FILE}"), *files)]
    try:
        for name in names:
            with (source / name).open("rb") as original, replacing(folder / name) as copy:
                shutil.copyfileobj(original, copy)
        return train()
    except (InputError, OSError):  # as when the data have changed since, or checkpoints were deleted
        logger.info("That training cannot be used with the files as they are now, so this run has its own")
        for name in reversed(names):
            (folder / name).unlink(missing_ok=True)
    return train()
