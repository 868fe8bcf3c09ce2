"""CNTK's `eval` and `cv`: a network's loss and error on labelled features."""

from collections.abc import Iterator

from senone.core.errors import InputError
from senone.core.progress import SILENT, Progress
from senone.core.user_code import require_trust, resolve
from senone.pipeline.actions.sets import action_set
from senone.pipeline.actions.settings import CvJob, EvalJob
from senone.runtime import devices
from senone.training.evaluation import Evaluator
from senone.training.file_names import stored_epochs
from senone.training.stored_model import Model
from senone.training.tally import Tally
from senone.training.task import Task
from senone.training.transcripts import alignable


def evaluate(job: EvalJob, progress: Progress = SILENT) -> tuple[Model, Tally]:
    devices.start(job.device)
    model = Model.load(job.model_path, job.trust)
    evaluator = _labelled_evaluator(job, model.task, progress)
    with progress.task("Evaluating", evaluator.dataset.num_frames) as advance:
        return model, evaluator.tally(model.network, advance)


def cross_validate(job: CvJob, progress: Progress = SILENT) -> Iterator[tuple[Model, Tally]]:
    """Evaluate a run's model of each epoch. Epoch 0 is the untrained one."""
    devices.start(job.device)
    files = stored_epochs(job.model_path)
    if job.cross_validation_interval:
        first, step, last = job.cross_validation_interval.values
        files = {epoch: file for epoch, file in files.items() if epoch in range(first, last + 1, step)}
    if not files:
        raise InputError(job.model_path, "is not a run's folder with checkpoints of the epochs asked for")
    evaluator = None
    for epoch, file in files.items():
        model = Model.load(file, job.trust)
        if evaluator is None:
            evaluator = _labelled_evaluator(job, model.task, progress)
            evaluator.load(keep=True)
        with progress.task(f"Epoch {epoch}", evaluator.dataset.num_frames) as advance:
            tally = evaluator.tally(model.network, advance)
        yield model, tally


def _labelled_evaluator(job: EvalJob, task: Task, progress: Progress) -> Evaluator:
    for path in task.user_paths:
        require_trust(path, job.trust, job.model_path)
        resolve(path)
    dataset = action_set(job, task, (*task.inputs, *task.outputs), progress)
    return Evaluator(task, alignable(task, dataset, "validation"), job.precision)
