"""Training Gaussian or discrete HMMs on a corpus."""

import logging
from abc import abstractmethod
from pathlib import Path
from typing import TypeVar

from senone.core.errors import Faults, first_few
from senone.core.files import write_text
from senone.corpora.corpus import Corpus
from senone.corpora.trainable import check_alignable
from senone.criteria.criterion import DecodingUnits
from senone.hmm.triphone_files import has_htk_names, models_and_list
from senone.pipeline.runs.folder import ALIGNMENTS_FILE, MODEL_LIST_FILE, MODELS_FILE, STATE_LIST_FILE
from senone.pipeline.settings import DiscreteExperiment, GmmExperiment, HmmExperiment, TriphoneExperiment
from senone.pipeline.stages.alignments import Aligner, forced_alignments
from senone.pipeline.stages.discrete_hmms import check_discrete, trained_discrete_hmms
from senone.pipeline.stages.files import write_labels
from senone.pipeline.stages.monophones import trained_monophones
from senone.pipeline.stages.targets import aligned_targets
from senone.pipeline.stages.triphones import TrainedTriphones, check_triphones, trained_triphones
from senone.pipeline.systems.acoustic import AcousticModel
from senone.pipeline.systems.fitter import Fitted, Fitter
from senone.pipeline.systems.hmms import GenerativeModel, TrainedHmms
from senone.pipeline.systems.system import System
from senone.training.trainer import OnEpoch

logger = logging.getLogger(__name__)

Recipe = TypeVar("Recipe", bound=HmmExperiment)


class HmmFitter(Fitter[Recipe]):
    """It leaves HTK's files of the models in the run's folder, with their alignments of train and dev."""

    @property
    def corpus(self) -> Corpus:
        assert self.data.corpus
        return self.data.corpus

    @abstractmethod
    def trained(self) -> TrainedHmms | TrainedTriphones: ...

    def check_lengths(self, num_states: int) -> None:
        if short := check_alignable(self.corpus, self.recipe.features.num_frames, num_states):
            logger.warning("%d utterances have fewer frames than states: %s", len(short), first_few(short))

    def fit(self, folder: Path, on_epoch: OnEpoch) -> Fitted:
        hmms = self.trained()
        for name, text in hmms.files.items():
            write_text(folder / name, text)
        units = hmms.model.units
        system = System(hmms.model, self.recipe.front_ends, None, units)
        aligner = Aligner("these models", units, lambda: (system, hmms.identity))
        found = forced_alignments(self.corpus, aligner, self.progress)
        targets = aligned_targets(self.corpus, aligner, found, self.recipe.features)
        write_labels(folder / ALIGNMENTS_FILE, folder / STATE_LIST_FILE, targets.names, targets.runs)
        return Fitted(hmms.model, {"train_seconds": hmms.seconds, "unaligned": list(found.unaligned)})

    def decoding_units(self, acoustic: AcousticModel) -> DecodingUnits:
        assert isinstance(acoustic, GenerativeModel)
        return acoustic.units, [utterance.phones for utterance in self.corpus.train]


class GaussianFitter(HmmFitter[GmmExperiment]):
    def check(self, faults: Faults) -> None:
        self.check_lengths(self.recipe.gmm.num_states)

    def trained(self) -> TrainedHmms:
        return trained_monophones(self.corpus, self.recipe.features, self.recipe.gmm, self.progress)


class TriphoneFitter(HmmFitter[TriphoneExperiment]):
    def check(self, faults: Faults) -> None:
        self.check_lengths(self.recipe.triphones.monophones.num_states)
        check_triphones(self.corpus, self.recipe.triphones)

    def trained(self) -> TrainedTriphones:
        """HTK's tools can use the models only if those read features that HCopy makes."""
        found = trained_triphones(self.corpus, self.recipe.features, self.recipe.triphones, self.progress)
        if self.recipe.triphones.earlier or not has_htk_names(found.model.hmms):
            return found
        models, listed = models_and_list(found.model.hmms, self.recipe.features.kind)
        return found._replace(files=found.files | {MODELS_FILE: models, MODEL_LIST_FILE: listed})


class DiscreteFitter(HmmFitter[DiscreteExperiment]):
    def check(self, faults: Faults) -> None:
        check_discrete(self.corpus, self.recipe.features, self.recipe.discrete)

    def trained(self) -> TrainedHmms:
        return trained_discrete_hmms(self.corpus, self.recipe.features, self.recipe.discrete, self.progress)
