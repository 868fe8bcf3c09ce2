"""HVite: recognition with a lattice, and forced alignment."""

import logging
from collections.abc import Iterable, Sequence

from senone.cli.htk.command_line import Arguments, CommandLine, Flag
from senone.cli.htk.data_flags import SOURCE_FORMAT
from senone.cli.htk.label_flags import LABEL_INPUT_FLAGS, label_output_flags, write_output_labels
from senone.cli.htk.model_data import load_data, load_transcripts
from senone.cli.htk.model_flags import MODEL_SET_FLAGS, load_model_set
from senone.core.errors import SenoneError
from senone.formats.dictionary import Dictionary, read_dictionary
from senone.formats.hmm_set import HmmSet
from senone.formats.label_file import format_labels
from senone.formats.label_store import label_name
from senone.formats.slf import read_lattice
from senone.graphs.lexicon import WordGraph, WordWeights
from senone.hmm.recognition import Hypothesis, recognise
from senone.hmm.transcription import LabelForm, hvite_labels
from senone.hmm.vocabulary import ContextRules, Vocabulary
from senone.runtime import devices

log = logging.getLogger(__name__)

_CONTEXT_KEYS = {
    "ALLOWCXTEXP": "allowed",
    "ALLOWXWRDEXP": "across_words",
    "FORCECXTEXP": "forced",
    "FORCELEFTBI": "left_only",
    "FORCERIGHTBI": "right_only",
    "CFWORDBOUNDARY": "free_phones_end_words",
}

COMMAND_LINE = CommandLine(
    "HVite",
    "recognise with a lattice (-w), or align with the labels (-a)",
    (
        Flag("-a", "align", "force each file through the words of its labels"),
        Flag("-b", "boundary_word", "with -a, put this word at both ends", str),
        Flag("-f", "states", "write a line for each state"),
        Flag("-m", "models", "write a line for each model"),
        Flag("-o", "options", "leave out S)cores T)imes W)ords M)odels; N)ormalise scores", str),
        Flag("-p", "word_penalty", "log score added for each word", float, default=0.0),
        Flag("-r", "pronunciation_scale", "scale of pronunciation log probabilities", float, default=1.0),
        Flag("-s", "lm_scale", "scale of the lattice's log probabilities", float, default=1.0),
        Flag(
            "-t",
            "beam",
            "beam in each file's own network; a step and a limit",
            float,
            optional=(float, float),
        ),
        Flag(
            "-w",
            "lattice",
            "recognise with this word lattice, or else each file's own (-L, -X)",
            optional=(str,),
        ),
        Flag("-u", "most_models", "accepted for HTK's scripts; only -t prunes", int),
        Flag("-v", "word_end_beam", "accepted for HTK's scripts; only -t prunes", float),
        *(*MODEL_SET_FLAGS, SOURCE_FORMAT, *LABEL_INPUT_FLAGS, *label_output_flags()),
    ),
    operands=("dictionary", "model_list"),
    files="data ...",
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    if given.align == (given.lattice is not None) or (given.boundary_word and not given.align):
        raise SenoneError("give either -w LATTICE to recognise, or -a (and perhaps -b WORD) to align")
    form = LabelForm(given.models, given.states, given.options or "")
    hmms, dictionary = load_model_set(given), read_dictionary(given.dictionary)
    data = load_data(given, hmms)
    vocabulary, networks = _networks(given, hmms, dictionary, data.names)

    devices.start()
    hypotheses = recognise(vocabulary, networks, data.frames, beam=given.beam, with_states=form.states)
    lines, summaries, outputs = {}, {}, []
    for index, found in hypotheses:
        lines[index] = format_labels(hvite_labels(found, form, data.periods_100ns[index]))
        if given.trace:
            summaries[index] = _summary(found, len(data.frames[index]), given.word_penalty)
    for index, (name, frames) in enumerate(zip(data.names, data.frames, strict=True)):
        if index not in lines:
            log.warning(
                "%s gets no output: no path through the network takes its %d frames", name, len(frames)
            )
            continue
        outputs.append((name, lines[index]))
        if given.trace:
            print(f"File: {name}\n{summaries[index]}")
    if not outputs:
        raise SenoneError("no file has a path through the network, so nothing is written")
    write_output_labels(given, outputs)


def _networks(
    given: Arguments, hmms: HmmSet, dictionary: Dictionary, names: list[str]
) -> tuple[Vocabulary, WordGraph | list[WordGraph]]:
    """Give the one network for all files, or each file's own."""
    weights = WordWeights(given.lm_scale, given.word_penalty, given.pronunciation_scale)
    usual = ContextRules()
    rules = ContextRules(
        **{field: given.config.get(key, bool, getattr(usual, field)) for key, field in _CONTEXT_KEYS.items()}
    )

    def vocabulary_of(sentences: Iterable[Iterable[str | None]]) -> Vocabulary:
        words = (word for sentence in sentences for word in sentence if word is not None)
        return Vocabulary(hmms, dictionary, words, weights, rules, given.dictionary)

    if given.align:
        ends = [given.boundary_word] if given.boundary_word else []
        labels = load_transcripts(given, names, dictionary, given.dictionary)
        vocabulary = vocabulary_of(transcripts := [ends + each + ends for each in labels])
        return vocabulary, list(map(vocabulary.lexicon.transcript_network, transcripts))
    shared = "".join(given.lattice)
    paths = (
        [shared] if shared else [label_name(x, given.label_directory, given.label_extension) for x in names]
    )
    lattices = list(map(read_lattice, paths))
    vocabulary = vocabulary_of(lattice.words for lattice in lattices)
    networks = list(map(vocabulary.lexicon.lattice_network, lattices))
    return vocabulary, networks[0] if shared else networks


def _summary(found: Hypothesis, num_frames: int, word_penalty: float) -> str:
    words = " ".join(word.pronunciation.word for word in found.words)
    acoustic = sum(word.acoustic_score for word in found.words)
    # HTK's total, unlike its labels, has one more penalty, for the network's end.
    total = found.score + word_penalty
    parts = f"[Ac={acoustic:.1f} LM={total - acoustic:z.1f}]"
    return f"{words}  ==  [{num_frames} frames] {total / max(num_frames, 1):.4f} {parts}"
