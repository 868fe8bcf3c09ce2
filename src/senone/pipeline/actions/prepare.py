"""A corpus's features, labels and lists, as files that last and that `senone train` and HTK's tools read."""

import shutil
from pathlib import Path

from senone.core.cache import fingerprint
from senone.core.errors import InputError
from senone.core.files import locked, replacing, write_text
from senone.core.plain import to_plain
from senone.core.progress import SILENT, Progress
from senone.formats.scp import write_archive_scp
from senone.formats.yaml_config import yaml_text
from senone.pipeline.check import check_quietly
from senone.pipeline.runs.folder import recorded_settings, transcriptions_file
from senone.pipeline.runs.identity import corpus_digests
from senone.pipeline.runs.results import write_transcriptions
from senone.pipeline.settings import AnyExperiment
from senone.pipeline.stages.corpus import announce, corpus_of
from senone.pipeline.stages.data import Data, prepare
from senone.pipeline.stages.features import ARCHIVE_FILE, CorpusFeatures
from senone.pipeline.stages.files import label_runs, write_labels
from senone.runtime import devices

_RECORD_FILE = "prepared.yaml"
_DECIDING = (
    "corpus",
    "features",
    "featureTransform",
    "streamFeatures",
    "streamLabels",
    "alignment",
    "hopSearch",
    "labelScript",
)


def prepared_data(recipe: AnyExperiment, progress: Progress = SILENT) -> Data:
    devices.start(recipe.device)
    corpus = corpus_of(recipe, progress)
    announce(corpus)
    check_quietly(corpus, recipe)
    return prepare(corpus, recipe, progress)


def write_prepared(recipe: AnyExperiment, progress: Progress = SILENT) -> tuple[Path, dict[str, str]]:
    """Give the folder that is written, and the keys by which `senone train` reads it."""
    data = prepared_data(recipe, progress)
    assert data.corpus
    record = {key: value for key, value in recorded_settings(recipe).items() if key in _DECIDING}
    record |= {"labels": {n: index.names for n, index in data.sets["train"].labels.items()}}
    text = yaml_text(to_plain(record | {"data": corpus_digests(data.corpus)}))
    folder = recipe.out or Path("exp", f"prepared-{recipe.corpus.name}-{fingerprint(text)[:8]}")
    own = folder / _RECORD_FILE
    if any(folder.glob("[!.]*")) and not (own.is_file() and own.read_bytes() == text.encode()):
        raise InputError(folder, "holds other files, or other data; choose another `out`")

    keys = {}
    with locked(folder, wait=False):
        write_text(own, text)
        for split, dataset in data.whole.items():
            for name, source in dataset.features.items():
                assert isinstance(source, CorpusFeatures)
                scp_file = _copy_features(source, folder / f"{split}.{name}")
                if block := {"train": "reader", "dev": "cvReader"}.get(split):
                    keys[f"{block}.{name}.scpFile"] = str(scp_file)
            said = {utterance.key: utterance.own_segments for utterance in data.corpus.splits[split]}
            write_transcriptions(folder / transcriptions_file(split, "references"), said, "lab")
        for name, index in data.sets["train"].labels.items():
            mlf, label_list = folder / f"{name}.mlf", folder / f"{name}.list"
            write_labels(mlf, label_list, index.names, label_runs(name, data.sets.values()))
            keys |= {f"reader.{name}.mlfFile": str(mlf), f"reader.{name}.labelMappingFile": str(label_list)}
    return folder, keys


def _copy_features(source: CorpusFeatures, stem: Path) -> Path:
    archive, scp_file = Path(f"{stem}.htk"), Path(f"{stem}.scp")
    whole = source.archive.source()
    with (
        source.archive.make().scp_file.with_name(ARCHIVE_FILE).open("rb") as cached,
        replacing(archive) as copy,
    ):
        shutil.copyfileobj(cached, copy)
    write_archive_scp(scp_file, archive.name, zip(whole.keys, whole.lengths.tolist(), strict=True))
    return scp_file
