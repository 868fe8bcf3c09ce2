"""senone recognize RUN AUDIO... [--list FILE] [--format FORMAT] [--out PATH] [--words]

The timed phones of WAV, FLAC, SPHERE or Ogg files, of any rate and number of channels, up to an hour each.
AUDIO is a file, or a folder to search. A bad file is named, and the others are still recognised.

  --list FILE      more audio files, one on each line
  --format FORMAT  text, mlf, ctm, json or textgrid; by default what --out ends in, or else text
  --out PATH       a file in place of the standard output; for several TextGrids, a folder
  --words          words, from a run on a corpus with a dictionary
  --device DEVICE  auto, cpu or gpu
  --trust CLASS    let the model import its own module, such as my_models.Encoder
"""

from collections.abc import Sequence

from senone.cli.audio_command import AudioCommand, AudioFlags
from senone.core.errors import Faults


def main(arguments: Sequence[str]) -> None:
    flags = AudioFlags("recognize").parse_intermixed_args(arguments)
    with Faults() as faults:
        command = AudioCommand(flags, faults)
        from senone.pipeline.systems.recognizer import load  # JAX loads only once the flags are right

        recognizer = load(flags.run, device=flags.device, trust=flags.trust)
        paths = [recording.path for recording in command.recordings.values()]
        command.write(recognizer.recognize_all(paths, words=flags.words), "Recognising")
