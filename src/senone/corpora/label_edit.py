"""HLEd edits transcriptions by sorting, renaming, merging, expanding words and adding contexts."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby, pairwise

from senone.core.errors import Faults, InputError, SenoneError, first_few
from senone.core.files import StrPath
from senone.core.segment import Segment, Transcription
from senone.formats.dictionary import Dictionary
from senone.formats.edit_script import Command, Syntax, read_edit_script
from senone.formats.label_file import Labels, context_name, without_context

COMMANDS = {
    "SO": Syntax("", "S"),
    "RE": Syntax("X A...", "R"),
    "DE": Syntax("A...", "D"),
    "ME": Syntax("X A...", "M"),
    "FG": Syntax("X", "I"),
    "IS": Syntax("A B"),
    "EX": Syntax("", "E"),
    "DC": Syntax("N A...", "X"),
    "CH": Syntax("X L Y R", "C"),
    "LC": Syntax("[X]", "L"),
    "RC": Syntax("[X]", "G"),
    "TC": Syntax("[X] [Y]", "T"),
    "WB": Syntax("X", "W"),
    "NB": Syntax("X", "V"),
    "SB": Syntax("X"),
    "IT": Syntax(""),
}
MIN_GAP_100NS = 50_000

Segments = list[Segment]
Edit = Callable[[Segments], Segments]


class _UnknownWords(SenoneError):
    def __init__(self, words: list[str]) -> None:
        super().__init__(f"the dictionary lacks {first_few(list(map(repr, words)))}")
        self.words = words


class LabelEditor:
    """A script is ready to run on any number of transcriptions. It edits their lowest level.

    >>> editor = LabelEditor([Command("DE", ("q",)), Command("IS", ("sil", "sil")), Command("TC")])
    >>> [segment.name for segment in editor.edit((Segment("q"), Segment("a"), Segment("t")))]
    ['sil', 'sil-a+t', 'a-t+sil', 'sil']
    """

    def __init__(
        self, script: Sequence[Command], dictionary: Dictionary | None = None, path: StrPath = "script"
    ) -> None:
        self._dictionary, self._path = dictionary, path
        self._sets = {
            command.arguments[0]: command.arguments[1:] for command in script if command.name == "DC"
        }
        self._boundaries = {command.arguments[0] for command in script if command.name == "WB"}
        self._skipped = {command.arguments[0] for command in script if command.name == "NB"}
        self._sentence_boundary = next((each.arguments[0] for each in script if each.name == "SB"), None)
        self._key: Callable[[str], str] = str
        """Two labels match if this gives the same for both."""
        self._edits: list[Edit] = []
        with Faults() as faults:
            for name, run in groupby(script, key=lambda command: command.name):
                with faults.caught():
                    if name == "CH":
                        self._edits.append(self._change_block(run))
                    elif name == "IT":
                        self._key = without_context
                    elif name not in ("DC", "WB", "NB", "SB"):
                        self._edits += map(self._compile, run)

    @staticmethod
    def read(path: StrPath, dictionary: Dictionary | None = None) -> "LabelEditor":
        return LabelEditor(read_edit_script(path, COMMANDS), dictionary, path)

    def edit(self, transcription: Transcription) -> Transcription:
        segments = list(transcription)
        for edit in self._edits:
            segments = edit(segments)
        return tuple(segments)

    def edit_labels(self, labels: Labels) -> list[Transcription]:
        """Edit a file's transcription and its alternatives, placing any fault in that file."""
        edited = []
        for version in (labels, *labels.alternatives):
            try:
                edited.append(self.edit(version.segments))
            except _UnknownWords as error:
                line_of = dict(zip(reversed(version.names), reversed(version.lines), strict=True))
                raise InputError(labels.path, str(error), line_of.get(error.words[0])) from None
        return edited

    def _compile(self, command: Command) -> Edit:
        match command.name, command.arguments:
            case "SO", ():
                return partial(sorted, key=lambda segment: (segment.start_100ns or 0, segment.end_100ns or 0))
            case "RE", (new, *old):
                return partial(_rename, new, self._among(old))
            case "DE", names:
                return partial(_delete, self._among(names))
            case "ME", (new, *run):
                return partial(_merge, new, tuple(run))
            case "FG", (filler,):
                return partial(_fill_gaps, filler)
            case "IS", (first, last):
                return partial(_add_ends, first, last)
            case "EX", ():
                if self._dictionary is None:
                    raise InputError(self._path, "EX needs a dictionary; give one with -d", command.line)
                return partial(_expand, {word: each[0].models for word, each in self._dictionary.items()})
            case "LC" | "RC" | "TC", _:
                return partial(self._add_contexts, command)
        raise InputError(self._path, f"{command.name} {' '.join(command.arguments)} is no edit", command.line)

    def _among(self, names: Iterable[str]) -> Callable[[str], bool]:
        key, keys = self._key, set(map(self._key, names))
        return cache(lambda name: key(name) in keys)

    def _change_block(self, block: Iterable[Command]) -> Edit:
        key, edge = self._key, self._sentence_boundary
        sets = {name: set(map(key, members)) for name, members in self._sets.items()}
        rules: dict[str, list[tuple[str, str, str]]] = {}
        for _, (new, left, old, right), line in block:
            for name in {left, right} - {"*", *sets}:
                raise InputError(self._path, f"no DC line defines the set {name!r}", line)
            rules.setdefault(key(old), []).append((new, left, right))

        def is_in(name: str | None, set_name: str) -> bool:
            return set_name == "*" or name in sets[set_name]

        def change(segments: Segments) -> Segments:
            names, changed = [edge, *(key(segment.name) for segment in segments), edge], segments.copy()
            for index, segment in enumerate(segments):
                for new, left, right in rules.get(key(segment.name), ()):
                    if is_in(names[index], left) and is_in(names[index + 2], right):
                        changed[index] = segment._replace(name=new)
                        break
            return changed

        return change

    def _add_contexts(self, command: Command, segments: Segments) -> Segments:
        """Without contexts for the ends, HTK leaves the first and the last label as they are."""
        names = in_context([segment.name for segment in segments], command, self._boundaries, self._skipped)
        edited = [Segment(name, *segment[1:]) for name, segment in zip(names, segments, strict=True)]
        if not command.arguments:
            edited[:1], edited[-1:] = segments[:1], segments[-1:]
        return edited


def in_context(
    names: Sequence[str], command: Command, boundaries: Container[str], skipped: Container[str] = ()
) -> list[str]:
    """Give the names that LC, RC or TC makes. Its arguments are the contexts beyond the ends.

    A boundary takes no context and gives none. Neighbours look past a skipped name.

    >>> in_context(["b", "ae", "t", "sp"], Command("TC", ("sil",)), {"sp"})
    ['sil-b+ae', 'b-ae+t', 'ae-t', 'sp']
    """

    def seen_behind(names: Iterable[str], context: str | None) -> Iterator[str | None]:
        for name in names:
            yield context
            if name not in skipped:
                context = None if name in boundaries else name

    ends, nothing = command.arguments or (None,), [None] * len(names)
    lefts = nothing if command.name == "RC" else list(seen_behind(names, ends[0]))
    rights = nothing if command.name == "LC" else list(seen_behind(reversed(names), ends[-1]))
    return [
        name if name in boundaries else context_name(left, name, right)
        for left, name, right in zip(lefts, names, reversed(rights), strict=True)
    ]


def _rename(new: str, is_old: Callable[[str], bool], segments: Segments) -> Segments:
    return [Segment(new, *segment[1:]) if is_old(segment.name) else segment for segment in segments]


def _delete(is_deleted: Callable[[str], bool], segments: Segments) -> Segments:
    return _replace_each({segment.name: () for segment in segments if is_deleted(segment.name)}, segments)


def _expand(pronunciations: dict[str, tuple[str, ...]], segments: Segments) -> Segments:
    if unknown := [segment.name for segment in segments if segment.name not in pronunciations]:
        raise _UnknownWords(list(dict.fromkeys(unknown)))
    return _replace_each(pronunciations, segments)


def _replace_each(replacements: dict[str, tuple[str, ...]], segments: Segments) -> Segments:
    """Share a label's time equally among its replacements. If it has none, the next label opens its word."""
    edited, above = [], None
    for segment in segments:
        above = segment.above or above
        if segment.name not in replacements:
            edited.append(segment._replace(above=above) if above else segment)
            above = None
        elif names := replacements[segment.name]:
            start, end, count = segment.start_100ns, segment.end_100ns, len(names)
            if start is None or end is None:
                parts = [Segment(name, start) for name in names]
            else:
                times = [start + round((end - start) * index / count) for index in range(count + 1)]
                parts = list(map(Segment, names, times, times[1:]))
            edited += [parts[0]._replace(score=segment.score, above=above or ()), *parts[1:]]
            above = None
    return edited


def find_runs(names: tuple[str, ...], run: tuple[str, ...]) -> Iterator[tuple[int, bool]]:
    """Scan from the left, giving each position that is not inside a `run`, and whether one starts there.

    >>> list(find_runs(tuple("aaab"), ("a", "a")))
    [(0, True), (2, False), (3, False)]
    """
    index = 0
    while index < len(names):
        found = names[index : index + len(run)] == run
        yield index, found
        index += len(run) if found else 1


def _merge(new: str, run: tuple[str, ...], segments: Segments) -> Segments:
    return [
        _joined(new, segments[index : index + len(run)]) if found else segments[index]
        for index, found in find_runs(tuple(segment.name for segment in segments), run)
    ]


def _joined(name: str, parts: Segments) -> Segment:
    above = next((part.above for part in parts if part.above), ())
    return Segment(name, parts[0].start_100ns, parts[-1].end_100ns, sum(part.score for part in parts), above)


def _fill_gaps(filler: str, segments: Segments) -> Segments:
    edited = segments[:1]
    for previous, segment in pairwise(segments):
        start, end = previous.end_100ns, segment.start_100ns
        if start is not None and end is not None and end - start > MIN_GAP_100NS:
            edited.append(Segment(filler, start, end))
        edited.append(segment)
    return edited


def _add_ends(first: str, last: str, segments: Segments) -> Segments:
    start, end = (segments[0].start_100ns, segments[-1].end_100ns) if segments else (None, None)
    return [Segment(first, start, start), *segments, Segment(last, end, end)]
