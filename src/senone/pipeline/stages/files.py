"""Data sets as HTK's files, which are a courtesy to other tools and to `senone train`."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from senone.core.cache import cached_stage
from senone.core.segment import FRAME_100NS
from senone.formats.label_list import write_label_list
from senone.formats.mlf import write_mlf
from senone.pipeline.stages.features import CorpusFeatures
from senone.reader.dataset import Dataset
from senone.reader.label_index import Runs

MLF_FILE, LABEL_LIST_FILE = "labels.mlf", "labels.list"


def write_labels(mlf: Path, label_list: Path, names: tuple[str, ...], runs: Mapping[str, Runs]) -> None:
    """CNTK takes a frame for 10 ms, whatever the real shift is."""

    def lines(each: Runs) -> Iterable[str]:
        labels = map(names.__getitem__, each.ids.tolist())
        if each.ends is None:
            return labels
        ends = [end * FRAME_100NS for end in each.ends.tolist()]
        return map("{} {} {}".format, [0, *ends], ends, labels)

    write_mlf(mlf, ((f"{key}.lab", lines(each)) for key, each in runs.items()))
    write_label_list(label_list, names)


def cached_files(sets: Mapping[str, Dataset]) -> dict[str, dict[str, str]]:
    """Give each set's files in the cache, under the reader's keys for them, such as `features.scpFile`."""
    files: dict[str, dict[str, str]] = {split: {} for split in sets}
    for split, dataset in sets.items():
        for name, source in dataset.features.items():
            if isinstance(source, CorpusFeatures):
                files[split][f"{name}.scpFile"] = str(source.archive.make().scp_file)
    labelled = {split: dataset for split, dataset in sets.items() if dataset.labels}
    for name in sets["train"].labels:
        folder = _cached_labels(sets["train"].labels[name].names, label_runs(name, sets.values()))
        for split in labelled:
            files[split][f"{name}.mlfFile"] = str(folder / MLF_FILE)
            files[split][f"{name}.labelMappingFile"] = str(folder / LABEL_LIST_FILE)
    return files


def label_runs(stream: str, sets: Iterable[Dataset]) -> dict[str, Runs]:
    """Give a stream's labels by key, from those of the sets that have it."""
    labelled = ((each.keys, each.labels[stream].utterances) for each in sets if stream in each.labels)
    return {key: runs for keys, utterances in labelled for key, runs in zip(keys, utterances, strict=True)}


def _cached_labels(names: tuple[str, ...], runs: Mapping[str, Runs]) -> Path:
    digest = hashlib.sha256()
    for each in runs.values():
        digest.update(each.ids.tobytes() + (b"|" if each.ends is None else each.ends.tobytes()))
    return cached_stage(
        "targets",
        [names, list(runs), digest.hexdigest()],
        lambda folder: write_labels(folder / MLF_FILE, folder / LABEL_LIST_FILE, names, runs),
    )
