"""Training a network on a run's data sets."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from senone.core.errors import Faults, InputError, first_few
from senone.core.extras import require_extra
from senone.core.plain import flattened, to_plain
from senone.criteria.criterion import DecodingUnits
from senone.learners.settings import SgdSettings
from senone.pipeline.report.tensorboard import event_log
from senone.pipeline.settings import NetworkExperiment, ScoredJob, TrainJob
from senone.pipeline.stages.data import Data
from senone.pipeline.stages.files import cached_files
from senone.pipeline.systems.acoustic import AcousticModel
from senone.pipeline.systems.fitter import Fitted, Fitter
from senone.pipeline.systems.network import NetworkModel
from senone.pipeline.systems.system import System
from senone.reader.dataset import Dataset
from senone.reader.reader import Reader
from senone.training.checkpoints import EpochRecord
from senone.training.checks import check_task
from senone.training.settings import FinalEpoch
from senone.training.train import train
from senone.training.trainer import OnEpoch
from senone.training.transcripts import alignable


@dataclass
class NetworkFitter(Fitter[TrainJob]):
    _learnt_from: Dataset | None = field(default=None, init=False)

    @property
    def _sets(self) -> tuple[Dataset, Dataset | None]:
        return self.data.sets["train"], self.data.sets.get("dev")

    def check(self, faults: Faults) -> None:
        job = self.recipe
        if job.tensorboard:
            require_extra("tensorboard", "tensorboardX", "tensorboard=true")
        if job.init and self.data.front_ends:
            with faults.caught():
                _check_same_features(job.init, job, self.data)
        check_task(job, *self._sets, faults)

    def fit(self, folder: Path, on_epoch: OnEpoch) -> Fitted:
        job, data = self._steered_job(), self.data
        with event_log(folder, job.tensorboard and job.parallel.is_writer) as log:

            def show_and_log(record: EpochRecord, sgd: SgdSettings) -> None:
                on_epoch(record, sgd)
                if sgd is job.sgd:  # pre-training counts epochs of its own
                    log(record)

            trained = train(job, *self._sets, folder, self.progress, show_and_log)
        self._learnt_from = trained.dataset
        details = {
            "train_seconds": trained.seconds,
            "epoch": trained.model.epoch,
            "max_epochs": job.sgd.max_epochs,
            "alignments": data.alignments,
            "unaligned": list(data.unaligned),
            "files": cached_files(data.sets) if data.corpus else {},
            "precision": job.precision.value,
        }
        return Fitted(NetworkModel(trained.model, job.precision), details)

    def _steered_job(self) -> TrainJob:
        """With no test set, dev is the set that is reported, so it must steer nothing."""
        job = self.recipe
        if not isinstance(job, ScoredJob) or "test" in self.data.sets:
            return job
        adjust = replace(job.sgd.auto_adjust, use_cv_set_control_lr_if_cv_exists=False)
        return replace(job, final_epoch=FinalEpoch.LAST, sgd=replace(job.sgd, auto_adjust=adjust))

    def decoding_units(self, acoustic: AcousticModel) -> DecodingUnits | None:
        assert isinstance(acoustic, NetworkModel)
        task, recipe = acoustic.model.task, self.recipe
        dataset = (
            self._learnt_from or Reader(recipe.reader, alignable(task, self._sets[0], "training")).dataset
        )
        labels = dataset.labels.get(task.first_output)
        if labels is None or (
            isinstance(recipe, NetworkExperiment) and recipe.phone_stream != task.first_output
        ):
            return None
        return task.outputs[task.first_output].decoding_units(labels)


def _check_same_features(run: Path, job: TrainJob, data: Data) -> None:
    """Features of another kind may have the same width, so the network's own checks would pass them."""
    system = System.load(run, job.user_paths)
    if isinstance(job, NetworkExperiment) and system.front_ends:
        there = next(("tri3" if each.adapter else "tri2" for each in system.transforms.values()), None)
        if there != to_plain(job.feature_transform):
            raise InputError(run, f"init= needs the same features, so set featureTransform={there or 'null'}")
    if system.front_ends and system.sample_rate != data.sample_rate:
        rates = f"{system.sample_rate} Hz there and {data.sample_rate} Hz here"
        raise InputError(run, f"init= needs the same sample rate as this run has, but it is {rates}")
    theirs, ours = (flattened(to_plain(each)) for each in (system.front_ends, data.front_ends))
    if changes := [f"{k} is {x} there and {ours[k]} here" for k, x in theirs.items() if ours.get(k, x) != x]:
        raise InputError(run, f"init= needs the same features as this run has, but {first_few(changes, 3)}")
