"""`corpus=sample` is the Russian speech that comes with the package."""

from dataclasses import dataclass, replace
from pathlib import Path

from senone.core.errors import Faults
from senone.core.progress import Progress
from senone.corpora.corpus import Corpus
from senone.corpora.folder import FolderSettings
from senone.corpora.settings import CorpusSettings

SAMPLE_FOLDER = Path(__file__).parent / "sample"

_REMARK = (
    "This is the bundled sample: 160 Russian sentences by one speaker, who is in every set, so its "
    "figures compare with neither TIMIT's nor ATR503's. For those, use `make train-timit TIMIT=DIR` or "
    "`make train-atr ATR=DIR`, or set corpus=timit or corpus=atr503 with corpus.root=DIR."
)


@dataclass(frozen=True, kw_only=True)
class SampleSettings(CorpusSettings):
    def load(self, progress: Progress, faults: Faults) -> Corpus:
        corpus = FolderSettings(
            root=SAMPLE_FOLDER, train_list=self.train_list, dev_list=self.dev_list, test_list=self.test_list
        ).load(progress, faults)
        return replace(
            corpus, name="bundled sample (festvox-ru, not TIMIT)", remarks=(_REMARK, *corpus.remarks)
        )
