"""The names of a corpus's folders may tell each recording's set and speaker."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from senone.corpora.pairing import plain_name
from senone.corpora.walk import Found

_SET_WORDS = {
    **dict.fromkeys(("train", "training", "trainset"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "devset", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
    **dict.fromkeys(("eval", "evaluation"), "eval"),
}
_NOT_A_SPEAKER = re.compile(
    r"(wav|wave|flac|sph|ogg|opus|raw|audio|speech|sound|clip|recording|data)s?([ _-]?\d+(k|khz)?)?"
    r"|(dr|session|sess|chapter|chap|ch|book|day|take|mic|part|batch|disc|disk|cd)[ _-]?\d+"
    r"|(fe)?male"
)
_MIN_RECURRENCE = 1.5
"""Names recur if they lie below this many outer folders on average. Two speakers may share the odd book."""

_Folders = tuple[str, ...]


class Place(NamedTuple):
    """Either name is empty where the folders do not tell."""

    set_name: str
    speaker: str


def places_of(recordings: Sequence[Found]) -> list[Place]:
    """The outermost folder that names a set gives the set, and the other folders give the speaker.

    >>> paths = ["Train/19/198", "Train/19/227", "dev-clean/84/121"]
    >>> [tuple(place) for place in places_of([Found(tuple(p.split("/")), "a", ".wav", "") for p in paths])]
    [('train', '19'), ('train', '19'), ('dev', '84')]
    """
    paths = [tuple(map(plain_name, recording.folders)) for recording in recordings]
    common = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False))))
    marks = [next(filter(_set_named_by, path[common:]), "") for path in paths]
    sets = list(map(_set_named_by, marks))
    meaning = {"eval": "dev" if "test" in sets and "dev" not in sets else "test"}
    others = [
        tuple(name for name in path[common:] if name != mark and not _NOT_A_SPEAKER.fullmatch(name))
        for path, mark in zip(paths, marks, strict=True)
    ]
    speakers = _speakers(others, [plain_name(recording.stem) for recording in recordings])
    spelling = {plain_name(name): name for recording in recordings for name in recording.folders}
    return [
        Place(meaning.get(name, name), spelling.get(speaker, ""))
        for name, speaker in zip(sets, speakers, strict=True)
    ]


def _set_named_by(folder: str) -> str:
    """The last word counts, as `train_dev` and `test_dev93` are dev sets."""
    words = (word.rstrip("0123456789") for word in reversed(re.split(r"[\W_]+", folder)))
    return next((_SET_WORDS[word] for word in words if word in _SET_WORDS), "")


def _speakers(paths: list[_Folders], stems: list[str]) -> list[str]:
    """The outermost folders are the safest guess, because they keep together all that lies below them."""
    while _holds_speaker_folders(paths, stems):
        paths = [path[1:] or path for path in paths]
    speakers = [path[0] if path else "" for path in paths]
    # One folder for all recordings, or one for each, tells nothing.
    return speakers if 1 < len(set(speakers)) < len(speakers) else [""] * len(paths)


def _holds_speaker_folders(paths: list[_Folders], stems: list[str]) -> bool:
    """Tell whether the outermost folders group speakers, as `read/ann` does and `ann/read` does not."""
    nested = [(path, stem) for path, stem in zip(paths, stems, strict=True) if len(path) > 1]
    if not nested:
        return False
    outer, inner = {path[0] for path in paths if path}, {path[1] for path, _ in nested}
    outer_in_stems, inner_in_stems = (all(path[level] in stem for path, stem in nested) for level in (0, 1))
    are_chapters = all(map(str.isdigit, inner)) and not inner_in_stems
    are_utterances = len({path[:2] for path, _ in nested}) == len(nested)
    if len(outer) == 1:
        return not outer_in_stems
    if outer_in_stems or are_chapters or len(inner) <= len(outer):
        return False
    inner_recur = len({path[:2] for path, _ in nested}) >= _MIN_RECURRENCE * len(inner)
    return inner_recur or (len(outer) == 2 and not are_utterances)
