"""Finding the same audio in two sets, whatever its name, header or lossless container."""

import hashlib
from collections import defaultdict

from senone.core.errors import Faults, InputError
from senone.core.progress import Progress
from senone.corpora.corpus import Corpus, Utterance
from senone.formats.audio import read_audio


def check_audio_apart(corpus: Corpus, progress: Progress, faults: Faults) -> None:
    """Only utterances whose length occurs in two sets are decoded."""
    sets_with_length: dict[int, set[str]] = defaultdict(set)
    members = [(name, each) for name, utterances in corpus.splits.items() for each in utterances]
    for name, utterance in members:
        sets_with_length[utterance.num_samples].add(name)
    suspects = [
        (name, u) for name, u in members if u.num_samples and len(sets_with_length[u.num_samples]) > 1
    ]
    if not suspects:
        return
    first_with: dict[bytes, tuple[str, Utterance]] = {}
    with progress.task("Comparing the sets' audio", len(suspects)) as advance:
        for name, utterance in suspects:
            with faults.caught():
                samples = read_audio(utterance.audio).samples
                digest = hashlib.sha256(samples.data).digest()
                first_set, first = first_with.setdefault(digest, (name, utterance))
                if first_set != name and samples.any():  # two silent files are not one recording
                    cause = f"this {name} audio has the same samples as {first.audio.path} in {first_set}"
                    raise InputError(utterance.audio.path, f"{cause}; remove one of the two")
            advance(1)
