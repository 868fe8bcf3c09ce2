"""HDMan: merge and edit pronunciation dictionaries."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from senone.cli.htk.command_line import CommandLine, Flag
from senone.core.errors import Faults, SenoneError, first_few
from senone.core.files import write_text
from senone.core.inputs import FileKind, note_input
from senone.corpora.dictionary_edit import (
    WORD_BOUNDARY,
    edit_dictionary,
    merge_dictionaries,
    read_dictionary_script,
)
from senone.formats.dictionary import Dictionary, read_dictionary, write_dictionary, write_word_list
from senone.formats.edit_script import Command

log = logging.getLogger(__name__)

COMMAND_LINE = CommandLine(
    "HDMan",
    "merge and edit pronunciation dictionaries",
    (
        Flag(
            "-b", "boundary", "this symbol ends each word, and takes no context", str, default=WORD_BOUNDARY
        ),
        Flag("-e", "script_directory", "where global.ded and each source's NAME.ded are looked for", str),
        Flag("-g", "script", "edit the result with this script instead of global.ded", str),
        Flag("-i", "outputs", "keep output symbols"),
        Flag("-j", "probabilities", "keep pronunciation probabilities"),
        Flag("-l", "log_file", "write the missing words and the phone counts to this file", str),
        Flag("-m", "from_all", "take a word from all sources, not only the first that has it"),
        Flag("-n", "phone_list", "write the list of phones to this file", str),
        Flag("-w", "word_list", "keep only the words of this list", str),
    ),
    ("new_dictionary",),
    files="source ...",
    outputs={"new_dictionary": FileKind.DICTIONARY, "phone_list": None, "log_file": None},
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    folder = given.script_directory
    with Faults() as faults:
        with faults.caught():
            script = (
                read_dictionary_script(given.script)
                if given.script
                else _script_if_present(Path(folder or "", "global.ded"))
            )
        sources = []
        for source in map(Path, given.files):
            with faults.caught():
                sources.append(
                    _edited_source(
                        source, Path(folder or source.parent, f"{source.name}.ded"), given.boundary
                    )
                )
        words = read_dictionary(given.word_list) if given.word_list else None
    if words and any(entry.models for entries in words.values() for entry in entries):
        note_input(given.word_list, FileKind.DICTIONARY)
    merged = merge_dictionaries(sources, words, from_all=given.from_all)
    result = edit_dictionary(merged, script, given.boundary)
    if missing := [word for word in words or () if word not in merged]:
        log.warning("no source has %d of the listed words: %s", len(missing), first_few(missing))
    if not result:
        raise SenoneError(f"no word is left for {given.new_dictionary}")
    write_dictionary(given.new_dictionary, result, outputs=given.outputs, probabilities=given.probabilities)
    phones = Counter(phone for entries in result.values() for entry in entries for phone in entry.models)
    if given.phone_list:
        write_word_list(given.phone_list, phones)
    if given.log_file:
        counts = [f"{phone:<8} {count}" for phone, count in phones.items()]
        write_text(given.log_file, "\n".join(["Missing Words", *missing, "", "Phone Counts", *counts, ""]))


def _edited_source(path: Path, script_path: Path, boundary: str) -> Dictionary:
    note_input(path, FileKind.DICTIONARY)
    script = _script_if_present(script_path)
    source = read_dictionary(path, raw=any(command.name == "IR" for command in script))
    return edit_dictionary(source, script, boundary) if script else source


def _script_if_present(path: Path) -> tuple[Command, ...]:
    if not path.exists():
        return ()
    log.info("editing with %s", path)
    return read_dictionary_script(path)
