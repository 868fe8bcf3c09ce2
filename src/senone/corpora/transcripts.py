"""Labels may be entries of a few big files: MLFs of phones, and word transcripts with a dictionary."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from senone.core.errors import Faults, InputError, first_few
from senone.core.files import numbered_lines
from senone.core.segment import Segment
from senone.corpora.walk import AUDIO_SUFFIXES, Found
from senone.formats.dictionary import Dictionary
from senone.formats.label_file import Labels, parse_labels
from senone.formats.label_store import is_mlf
from senone.formats.lexicon import VARIANT_NUMBER, read_lexicon
from senone.formats.mlf import read_mlf
from senone.formats.written_names import PhoneSpellings

SENTENCE_START, SENTENCE_END, SILENCE = "<s>", "</s>", "sil"

_SPHINX_LINE = re.compile(r"(.*\s)?\(([^()]+)\)")


def read_mlf_entries(paths: Sequence[Path], faults: Faults) -> dict[Found, Labels]:
    entries = {}
    for path in paths:
        for entry in read_mlf(path):
            with faults.caught():
                if entry.redirect:
                    cause = "this entry points to a folder of label files; name that in corpus.labelFolder"
                    raise InputError(path, cause, entry.line)
                name = entry.name.rpartition(".")[0] or entry.name
                entries[_entry(name, path, entry.line)] = parse_labels(path, entry.numbered_lines)
    return entries


def read_transcripts(paths: Sequence[Path], faults: Faults) -> dict[Found, Labels]:
    """Read words from MLFs, from Sphinx's lines of `WORDS (name)`, or from Kaldi's lines of `name WORDS`."""
    entries = read_mlf_entries([path for path in paths if is_mlf(path)], faults)
    for path in paths:
        if not is_mlf(path):
            for number, name, words in _transcript_lines(path, faults):
                labels = Labels(path, tuple(map(Segment, words)), (number,) * len(words))
                entries[_entry(name, path, number)] = labels
    return entries


def _transcript_lines(path: Path, faults: Faults) -> Iterator[tuple[int, str, list[str]]]:
    lines = [(number, line, _SPHINX_LINE.fullmatch(line)) for number, line in numbered_lines(path)]
    if not lines:
        raise InputError(path, "the file has no transcripts")
    is_sphinx = 2 * sum(match is not None for _, _, match in lines) > len(lines)
    for number, line, match in lines:
        if not is_sphinx:
            name, *words = line.split()
            yield number, name, words
        elif match:
            yield number, match[2].strip(), (match[1] or "").split()
        else:
            faults.add(InputError(path, "unlike the other lines, this does not end in `(name)`", number))


def _entry(name: str, path: Path, line: int) -> Found:
    place = PurePosixPath(name.replace("\\", "/"))
    stem = place.stem if place.suffix.lower() in AUDIO_SUFFIXES else place.name
    return Found(place.parent.parts, stem, "", str(path), line)


def read_dictionaries(paths: Sequence[Path], transcripts: Sequence[Path]) -> Dictionary:
    """The files count as one.

    Words lose HTK's quotes only if the transcripts are MLFs, so that a word is spelt alike in both.
    """
    joined: Dictionary = {}
    spellings = PhoneSpellings()
    for path in paths:
        for each in read_lexicon(path, spellings, quoted_words=any(map(is_mlf, transcripts))):
            joined[each.word] = (*joined.get(each.word, ()), each)
    return joined


def spoken_words(transcript: Labels) -> tuple[str, ...]:
    """Give the words without the sentence marks, which some transcripts have and others lack."""
    words = (VARIANT_NUMBER.sub("", word) for word in transcript.names)
    return tuple(word for word in words if word not in (SENTENCE_START, SENTENCE_END))


def pronounce(transcript: Labels, dictionary: Dictionary) -> Labels:
    """Give each word's first pronunciation, untimed, between those of `<s>` and `</s>`, or else `sil`."""
    if not transcript.segments:
        return transcript
    words = spoken_words(transcript)
    known = (word for word in words if word in dictionary and dictionary[word][0].models)
    if unknown := sorted(set(words).difference(known), key=words.index):
        index = [VARIANT_NUMBER.sub("", word) for word in transcript.names].index(unknown[0])
        lack = "has no phones for" if unknown[0] in dictionary else "lacks"
        raise transcript.fault(index, f"corpus.dictionary {lack} {first_few(list(map(repr, unknown)))}")
    phones = [
        phone
        for word in (SENTENCE_START, *words, SENTENCE_END)
        for phone in (dictionary[word][0].models if word in dictionary else (SILENCE,))
    ]
    return Labels(transcript.path, tuple(map(Segment, phones)), transcript.lines[:1] * len(phones))
