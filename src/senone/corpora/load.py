"""This is the one way from the `corpus` settings to a checked corpus."""

from dataclasses import replace
from unicodedata import normalize

from senone.core.errors import Faults, SenoneError, first_few, gathering
from senone.core.progress import SILENT, Progress
from senone.corpora.corpus import UNKNOWN_SPEAKERS, Corpus, phones_of
from senone.corpora.duplicates import check_audio_apart
from senone.corpora.phone_sets import folded_corpus
from senone.corpora.settings import FOLDED_PHONE_SETS, CorpusSettings, RootedSettings

UNSEEN_PHONES = "These phones never occur in training, so cannot be learnt"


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
        corpus = settings.load(progress, faults)
        _check_spellings(corpus, faults)
        check_audio_apart(corpus, progress, faults)
        if corpus.has_timit_phones and settings.phone_set in FOLDED_PHONE_SETS:
            corpus = folded_corpus(corpus, settings.phone_set, faults)
    remarks = list(corpus.remarks)
    if unseen := sorted(set(corpus.phones).difference(phones_of(corpus.train))):
        remarks.append(f"{UNSEEN_PHONES}: {first_few(unseen)}.")
    if not corpus.test:
        remarks.append("There is no test set, so dev is reported, and nothing is chosen or tuned on it.")
    if isinstance(settings, RootedSettings) and not all(utterance.speaker for utterance in corpus.utterances):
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
