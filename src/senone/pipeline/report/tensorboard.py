"""Each epoch's figures as TensorBoard events, through the extra `tensorboard`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from senone.pipeline.report.runs import read_metrics
from senone.pipeline.runs.folder import HELD_OUT_SPLITS


@contextmanager
def event_log(folder: Path, is_wanted: bool) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Give the function that logs an epoch. The log starts afresh from `metrics.jsonl`."""
    if not is_wanted:
        yield lambda record: None
        return
    from tensorboardX import SummaryWriter

    events = folder.absolute() / "tensorboard"
    for earlier in events.glob("events.out.tfevents.*.senone"):
        earlier.unlink()
    with closing(SummaryWriter(str(events), filename_suffix=".senone")) as writer:

        def log(record: Mapping[str, Any]) -> None:
            for key, value in record.items():
                if key != "epoch" and value is not None:
                    tag = key.replace("_", "/", 1) if key.startswith(("train", *HELD_OUT_SPLITS)) else key
                    writer.add_scalar(tag, value, record["epoch"])
            writer.flush()

        for record in read_metrics(folder):
            log(record)
        yield log
