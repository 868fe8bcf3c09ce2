"""CNTK's names for a run's models, `modelPath` and `modelPath.EPOCH`, are links to senone's files."""

from pathlib import Path

from senone.core.errors import InputError
from senone.core.files import naming_faults
from senone.training.file_names import CHECKPOINTS_FOLDER, MODEL_FILE, stored_epochs


def epoch_path(model_path: Path, epoch: int) -> Path:
    return model_path.with_name(f"{model_path.name}.{epoch}")


def refuse_foreign_models(model_path: Path) -> None:
    """CNTK would go on from such a file. We can neither do that nor replace it."""
    if model_path.is_dir():
        raise InputError(
            model_path, f"is a folder; modelPath names a file, such as {model_path / 'model.dnn'}"
        )
    beside = model_path.parent.iterdir() if model_path.parent.is_dir() else ()
    for path in sorted(beside):
        named = path == model_path or (path.stem == model_path.name and path.suffix[1:].isdecimal())
        if named and path.name != MODEL_FILE and not _is_our_link(path):
            raise InputError(
                path, "is not from senone, which cannot go on from CNTK's models; choose another modelPath"
            )


def _is_our_link(path: Path) -> bool:
    return path.is_symlink() and (path.readlink().parts or ("",))[0] in (MODEL_FILE, CHECKPOINTS_FOLDER)


def link_epochs(model_path: Path) -> None:
    for epoch, file in stored_epochs(model_path.parent).items():
        _link(epoch_path(model_path, epoch), file)


def link_final_model(model_path: Path) -> None:
    _link(model_path, model_path.with_name(MODEL_FILE))


def _link(name: Path, file: Path) -> None:
    if name != file and not name.is_symlink():
        with naming_faults(name):
            name.symlink_to(file.relative_to(name.parent))


def run_folder(model_path: Path) -> Path:
    """Give the folder of the run that was trained under this name."""
    if model_path.is_dir():
        return model_path
    if not (_is_our_link(epoch_path(model_path, 0)) or model_path.name == MODEL_FILE):
        raise InputError(model_path, "senone has trained no model of this name; run its train command first")
    return model_path.parent
