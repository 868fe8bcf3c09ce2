"""Translated commands run through the same code as `senone train`, `eval`, `cv` and `write`."""

from contextlib import suppress
from dataclasses import replace

from senone.cli.cntk.commands import Command
from senone.cli.cntk.log_lines import Figure, epoch_lines, figures, final_results
from senone.cli.cntk.model_files import (
    epoch_path,
    link_epochs,
    link_final_model,
    refuse_foreign_models,
    run_folder,
)
from senone.cli.console import ConsoleProgress
from senone.cli.display import show_written
from senone.core.errors import InputError, SenoneError
from senone.core.plain import folded, from_plain
from senone.formats.scp import read_path_list
from senone.learners.settings import SgdSettings
from senone.pipeline.actions.evaluation import cross_validate, evaluate
from senone.pipeline.actions.settings import CvJob, EvalJob, WriteJob
from senone.pipeline.actions.write import (
    check_written_files,
    note_named_files,
    write_nodes,
)
from senone.pipeline.report.runs import read_metrics
from senone.pipeline.run import train
from senone.pipeline.settings import TrainJob
from senone.reader.settings import ReaderSettings
from senone.runtime import devices
from senone.training.checkpoints import EpochRecord
from senone.training.file_names import epoch_model
from senone.training.inference import find_node
from senone.training.stored_model import Model
from senone.training.tally import Tally


def run_commands(commands: list[Command]) -> None:
    trainings = [each for each in commands if isinstance(each.job, TrainJob)]
    for command in trainings:
        refuse_foreign_models(command.model_path)
    _check_writers(commands)
    for command in commands:
        job = command.job
        console = ConsoleProgress(quiet=isinstance(job, TrainJob) and not job.parallel.is_writer)
        devices.start(job.device, job.parallel if isinstance(job, TrainJob) else None)
        console.say(f"{command.name}: {command.action} on {devices.device_name()}")
        if isinstance(job, TrainJob):
            _train(command, job, console)
        elif isinstance(job, CvJob):
            _cross_validate(command, job, console)
        elif isinstance(job, WriteJob):
            _write(job, console)
        else:
            _checked_model(job)
            console.say(final_results(_errors_first(*evaluate(job, console)), command.minibatch_size))
        console.say(f'Action "{command.action}" complete.')
    console.say("__COMPLETED__")


def _check_writers(commands: list[Command]) -> None:
    """Refuse a `write` over the input of any command before the first command starts."""
    for command in commands:
        note_named_files(command.job)
    for job in (command.job for command in commands if isinstance(command.job, WriteJob)):
        paths, path_map = [], from_plain(ReaderSettings, job.reader).path_map
        for stream in job.writer.values():
            with suppress(SenoneError):  # the command itself names the faults of its list
                paths += read_path_list(stream.scp_file, path_map)
        check_written_files(paths)


def _train(command: Command, job: TrainJob, console: ConsoleProgress) -> None:
    folder, outputs = command.model_path.parent, list(job.outputs or job.reader.label_streams)
    frames: dict[int, int] = {}

    def show(record: EpochRecord, sgd: SgdSettings) -> None:
        epoch = record["epoch"]
        if not frames:  # the epochs before a resumption
            frames.update((each["epoch"], int(each["frames"])) for each in read_metrics(folder))
        frames[epoch] = record["frames"]
        seen = sum(count for number, count in frames.items() if number <= epoch)
        console.say("\n".join(epoch_lines(record, sgd, job.reader, outputs, seen)))
        if job.parallel.is_writer:
            link_epochs(command.model_path)

    try:
        train(job, console, show)
    except InputError as error:
        cause = error.cause.replace("`out`", "folder in modelPath")
        raise InputError(error.path, cause, error.line) from None
    if job.parallel.is_writer:
        link_epochs(command.model_path)
        link_final_model(command.model_path)


def _checked_model(job: EvalJob) -> Model:
    """An action takes the streams that its reader lacks from the model. In CNTK that is a fault."""
    if not job.model_path.exists():
        raise InputError(job.model_path, "there is no such model; run its train command first")
    model = Model.load(job.model_path, job.trust)
    needed = model.task.inputs if isinstance(job, WriteJob) else (*model.task.inputs, *model.task.outputs)
    for stream in needed:
        if folded(stream) not in map(folded, job.reader):
            raise InputError(job.model_path, f"needs a stream named {stream}, which the reader lacks")
    return model


def _errors_first(model: Model, tally: Tally) -> list[Figure]:
    means = {name: tally.of_output(name) for name in model.task.outputs}
    shown = figures(model.task.reader, means, tally.frames)
    return sorted(
        shown, key=lambda figure: not figure.node.endswith(("ClassificationError", "DistanceError"))
    )


def _cross_validate(command: Command, job: CvJob, console: ConsoleProgress) -> None:
    folder, by_epoch = run_folder(job.model_path), {}
    _checked_model(replace(job, model_path=epoch_model(folder, 0)))
    for model, tally in cross_validate(replace(job, model_path=folder), console):
        by_epoch[model.epoch] = _errors_first(model, tally)
        console.say(f"Model {epoch_path(job.model_path, model.epoch)} --> ")
        console.say(final_results(by_epoch[model.epoch], command.minibatch_size))
    console.say("Best models:\n------------")
    for index, column in enumerate(zip(*by_epoch.values(), strict=True)):
        mean, epoch = min(zip((figure.mean for figure in column), by_epoch, strict=True))
        best = epoch_path(job.model_path, epoch)
        console.say(f"Based on Err[{index}]: Best model = {best} with min err {mean:.8g}")


def _write(job: WriteJob, console: ConsoleProgress) -> None:
    model = _checked_model(job)
    for name in job.output_node_names:
        try:
            find_node(model.task, model.network, name)
        except SenoneError as error:
            raise SenoneError(f"{error}. Say which is meant with nodeMap={name}=NODE") from None
    show_written(console, write_nodes(job, console))
