"""The table of the kinds of system that a recipe can train."""

from typing import Any

from senone.core.progress import Progress
from senone.pipeline.settings import DiscreteExperiment, GmmExperiment, Job, TrainJob, TriphoneExperiment
from senone.pipeline.stages.data import Data
from senone.pipeline.systems.fitter import Fitter
from senone.pipeline.systems.hmm_fitters import DiscreteFitter, GaussianFitter, TriphoneFitter
from senone.pipeline.systems.network_fitter import NetworkFitter

_FITTERS: dict[type[Job], type[Fitter[Any]]] = {
    TrainJob: NetworkFitter,
    GmmExperiment: GaussianFitter,
    TriphoneExperiment: TriphoneFitter,
    DiscreteExperiment: DiscreteFitter,
}


def fitter_for(job: Job, data: Data, progress: Progress) -> Fitter[Any]:
    return next(fitter for kind, fitter in _FITTERS.items() if isinstance(job, kind))(job, data, progress)
