"""HVite: recognition with a lattice, and forced alignment."""

import logging
from collections.abc import Sequence

from senone.cli.htk.command_line import CommandLine, Flag
from senone.cli.htk.data_flags import SOURCE_FORMAT
from senone.cli.htk.label_flags import LABEL_INPUT_FLAGS, label_output_flags, write_output_labels
from senone.cli.htk.model_data import load_data, load_transcripts
from senone.cli.htk.model_flags import MODEL_SET_FLAGS, load_model_set
from senone.core.errors import SenoneError
from senone.formats.dictionary import read_dictionary
from senone.formats.label_file import format_labels
from senone.formats.slf import read_lattice
from senone.graphs.lexicon import Lexicon, WordGraph, WordWeights
from senone.hmm.recognition import Hypothesis, recognise
from senone.hmm.topology import model_graphs
from senone.hmm.transcription import LabelForm, hvite_labels
from senone.runtime import devices

log = logging.getLogger(__name__)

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
        Flag("-t", "beam", "accepted for HTK's scripts; the search is exact", float, optional=(float, float)),
        Flag("-w", "lattice", "recognise with this word lattice", str),
        *(*MODEL_SET_FLAGS, SOURCE_FORMAT, *LABEL_INPUT_FLAGS, *label_output_flags()),
    ),
    operands=("dictionary", "model_list"),
    files="data ...",
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    if given.align == bool(given.lattice) or (given.boundary_word and not given.align):
        raise SenoneError("give either -w LATTICE to recognise, or -a (and perhaps -b WORD) to align")
    form = LabelForm(given.models, given.states, given.options or "")
    weights = WordWeights(given.lm_scale, given.word_penalty, given.pronunciation_scale)
    hmms, dictionary = load_model_set(given), read_dictionary(given.dictionary)
    data = load_data(given, hmms)
    networks: WordGraph | list[WordGraph]
    if given.align:
        ends = [given.boundary_word] if given.boundary_word else []
        transcripts = [
            ends + each + ends for each in load_transcripts(given, data.names, dictionary, given.dictionary)
        ]
        lexicon = Lexicon(
            model_graphs(hmms),
            dictionary,
            (word for each in transcripts for word in each),
            weights,
            given.dictionary,
        )
        networks = list(map(lexicon.transcript_network, transcripts))
    else:
        lattice = read_lattice(given.lattice)
        words = (word for word in lattice.words if word is not None)
        lexicon = Lexicon(model_graphs(hmms), dictionary, words, weights, given.dictionary)
        networks = lexicon.lattice_network(lattice)

    devices.start()
    outputs = []
    for name, frames, period, found in zip(
        *data, recognise(hmms, lexicon, networks, data.frames), strict=True
    ):
        if found is None:
            log.warning(
                "%s gets no output: no path through the network takes its %d frames", name, len(frames)
            )
            continue
        outputs.append((name, format_labels(hvite_labels(found, form, period))))
        if given.trace:
            print(f"File: {name}\n{_summary(found, len(frames), given.word_penalty)}")
    if not outputs:
        raise SenoneError("no file has a path through the network, so nothing is written")
    write_output_labels(given, outputs)


def _summary(found: Hypothesis, num_frames: int, word_penalty: float) -> str:
    words = " ".join(word.pronunciation.word for word in found.words)
    acoustic = sum(word.acoustic_score for word in found.words)
    # HTK's total, unlike its labels, has one more penalty, for the network's end.
    total = found.score + word_penalty
    parts = f"[Ac={acoustic:.1f} LM={total - acoustic:z.1f}]"
    return f"{words}  ==  [{num_frames} frames] {total / max(num_frames, 1):.4f} {parts}"
