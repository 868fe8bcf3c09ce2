"""Training leaves these files in a run's folder. Nothing here loads JAX."""

from pathlib import Path

MODEL_FILE = "model.safetensors"
METRICS_FILE = "metrics.jsonl"
CHECKPOINTS_FOLDER = "checkpoints"


def epoch_model(folder: Path, epoch: int) -> Path:
    return folder / CHECKPOINTS_FOLDER / f"epoch-{epoch:03d}.safetensors"


def stored_epochs(folder: Path) -> dict[int, Path]:
    files = (folder / CHECKPOINTS_FOLDER).glob("epoch-*.safetensors")
    numbers = (file.stem.removeprefix("epoch-") for file in files)
    return {epoch: epoch_model(folder, epoch) for epoch in sorted(map(int, filter(str.isdigit, numbers)))}


def state_file(folder: Path, epoch: int, step: int) -> Path:
    return folder / CHECKPOINTS_FOLDER / f"state-{epoch}-{step}.safetensors"


def stored_states(folder: Path) -> list[tuple[int, int]]:
    """Give the states' epochs and steps, the newest last."""
    files = (folder / CHECKPOINTS_FOLDER).glob("state-[0-9]*-[0-9]*.safetensors")
    stems = (file.stem.split("-") for file in files)
    return sorted((int(stem[1]), int(stem[2])) for stem in stems if stem[2].isdigit())


def all_checkpoints(folder: Path) -> list[Path]:
    """List the checkpoints, those of pre-training too. In each folder the models come before the states."""
    return sorted(folder.glob(f"**/{CHECKPOINTS_FOLDER}/*.safetensors"))
