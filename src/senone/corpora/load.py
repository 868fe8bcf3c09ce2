"""The one way from the `corpus` settings to a checked corpus."""

from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from senone.core.errors import Faults, SenoneError, first_few, gathering
from senone.core.progress import SILENT, Progress
from senone.corpora.atr503 import load_atr503
from senone.corpora.corpus import UNKNOWN_SPEAKERS, Corpus, phones_of
from senone.corpora.duplicates import check_audio_apart
from senone.corpora.folder import load_folder
from senone.corpora.settings import CorpusName, CorpusSettings
from senone.corpora.timit import load_timit

SAMPLE_FOLDER = Path(__file__).parent / "sample"

_LOADERS = {CorpusName.TIMIT: load_timit, CorpusName.ATR503: load_atr503, CorpusName.FOLDER: load_folder}


def load_corpus(
    settings: CorpusSettings, progress: Progress = SILENT, faults: Faults | None = None
) -> Corpus:
    """Find, read, check and split a corpus. Nothing is written.

    Given `faults`, those of single files are noted there, and their utterances have no segments.

    >>> sample = load_corpus(CorpusSettings())
    >>> sample.name, len(sample.train), len(sample.dev), len(sample.test)
    ('bundled sample (festvox-ru, not TIMIT)', 128, 16, 16)
    """
    with gathering(faults) as faults:
        if settings.root is None:  # which the settings allow for the sample alone
            corpus = _load_sample(settings, progress, faults)
        else:
            corpus = _LOADERS[settings.name](settings.root.expanduser(), settings, progress, faults)
        _check_spellings(corpus, faults)
        check_audio_apart(corpus, progress, faults)
    remarks = list(corpus.remarks)
    if unseen := sorted(set(corpus.phones).difference(phones_of(corpus.train))):
        remarks.append(f"These phones never occur in training, so cannot be learnt: {first_few(unseen)}.")
    if not corpus.test:
        remarks.append("There is no test set, so dev is reported, and nothing is chosen or tuned on it.")
    if settings.root and not all(utterance.speaker for utterance in corpus.utterances):
        remarks.append(UNKNOWN_SPEAKERS)
    return replace(corpus, remarks=tuple(remarks))


def _check_spellings(corpus: Corpus, faults: Faults) -> None:
    """Editors write an accent either within its letter or after it, which would make two phones of one."""
    spellings: dict[str, str] = {}
    for phone in corpus.phones:
        if (other := spellings.setdefault(normalize("NFC", phone), phone)) != phone:
            key_of = {name: utterance.key for utterance in corpus.utterances for name in utterance.phones}
            forms = [f"{name!a} in {key_of.get(name, 'the dictionary')}" for name in (other, phone)]
            cause = f"the phone {phone} has two Unicode spellings, {' and '.join(forms)}"
            faults.add(SenoneError(f"{cause}; save all labels in one form, such as NFC"))


def _load_sample(settings: CorpusSettings, progress: Progress, faults: Faults) -> Corpus:
    corpus = load_folder(SAMPLE_FOLDER, settings, progress, faults)
    remark = (
        "This is the bundled sample: 160 Russian sentences by one speaker, who is in every set, so its "
        "figures compare with neither TIMIT's nor ATR503's. For those, use `make train-timit TIMIT=DIR` or "
        "`make train-atr ATR=DIR`, or set corpus=timit or corpus=atr503 with corpus.root=DIR."
    )
    return replace(corpus, name="bundled sample (festvox-ru, not TIMIT)", remarks=(remark, *corpus.remarks))
