"""senone align RUN AUDIO... [--text TEXT | --transcripts PATH] [--dictionary FILE] [--out PATH]

The times of a known transcript's phones, in recordings of up to ten minutes each.
By default the transcript is the .lab, .phn or .txt file beside it; for words, .wrd, .lab or .txt.

  --text TEXT         the transcript itself, such as "sh iy hh ae d"
  --transcripts PATH  an MLF, a file of `name LABELS` lines, a label file, or a folder of label or .txt files
  --dictionary FILE   the transcripts are words, and this has their pronunciations
  --words             write the words, not the phones; JSON and TextGrid always have both

--list, --format, --out, --device and --trust are those of `senone recognize`.
"""

from collections.abc import Sequence
from pathlib import Path

from senone.cli.audio_command import AudioCommand, AudioFlags
from senone.core.errors import Faults, SenoneError
from senone.corpora.recordings import Transcripts
from senone.corpora.transcripts import read_dictionaries
from senone.formats.timed_labels import TimedLabels


def main(arguments: Sequence[str]) -> None:
    parser = AudioFlags("align")
    parser.add_argument("--text")
    parser.add_argument("--transcripts", action="append", default=[], type=Path)
    parser.add_argument("--dictionary", action="append", default=[], type=Path)
    flags = parser.parse_intermixed_args(arguments)
    if flags.text is not None and flags.transcripts:
        parser.error("give either --text or --transcripts")
    if flags.words and not flags.dictionary:
        parser.error("--words needs --dictionary")

    with Faults() as faults:
        command = AudioCommand(flags, faults)
        dictionary = read_dictionaries(flags.dictionary, flags.transcripts) if flags.dictionary else None
        transcripts = Transcripts(command.recordings, flags.transcripts, bool(flags.dictionary), faults)
        command.protect([*flags.transcripts, *flags.dictionary, *transcripts.files])
        from senone.pipeline.systems.recognizer import load  # JAX loads only once the flags are right

        recognizer = load(flags.run, device=flags.device, trust=flags.trust)

        def aligned(key: str) -> TimedLabels | SenoneError:
            try:
                transcript = transcripts.of(key) if flags.text is None else flags.text
                return recognizer.align(command.recordings[key].path, transcript, dictionary=dictionary)
            except SenoneError as error:
                return error

        command.write(map(aligned, command.recordings), "Aligning")
