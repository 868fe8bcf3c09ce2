"""senone check [run | train] KEY=VALUE ...

Every fault in the data of a `senone run` or `senone train` line, in one pass and without training. It reads
all the audio or features and all the labels, and makes no run folder. A line that names an scpFile is
taken for `train`.

  senone check recipe=timit/dnn corpus=folder corpus.root=/data/mine
  senone check reader.features.scpFile=train.scp reader.labels.mlfFile=states.mlf \\
      reader.labels.labelMappingFile=states.list
"""

from collections.abc import Sequence

from senone.cli.console import ConsoleProgress
from senone.cli.jobs import Printing, read_experiment, read_job
from senone.core.errors import MAX_FAULTS, ManyErrors
from senone.core.plain import flattened
from senone.pipeline.recipe.composition import composed
from senone.pipeline.recipe.overrides import parse_overrides
from senone.pipeline.settings import AnyExperiment, TrainJob


def main(arguments: Sequence[str]) -> None:
    if arguments and arguments[0] in ("run", "train"):
        is_training, arguments = arguments[0] == "train", arguments[1:]
    else:
        is_training = _names_features(arguments)
    job = read_job(TrainJob, arguments) if is_training else read_experiment(arguments)
    if job is None:
        return
    from senone.pipeline.check import check_experiment, check_training  # JAX loads only now

    console = ConsoleProgress()
    try:
        sets = (
            check_experiment(job, console) if isinstance(job, AnyExperiment) else check_training(job, console)
        )
    except ManyErrors as many:
        raise ManyErrors(many.errors, shown=MAX_FAULTS) from None
    rows = [
        [name, *(f"{n:,}" for n in (len(each.keys), each.num_frames, each.lengths.min(), each.lengths.max()))]
        for name, each in sets.items()
    ]
    console.table(["set", "utterances", "frames", "shortest", "longest"], rows)
    console.say("No faults.")


def _names_features(arguments: Sequence[str]) -> bool:
    plain = composed(*parse_overrides(Printing.taken(arguments)[1]))
    return any(value and key.lower().endswith(".scpfile") for key, value in flattened(plain).items())
