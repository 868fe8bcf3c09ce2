"""What a result belongs to besides its settings: its data, the user's code, and the output that is decoded.

Only inputs are digested, never features, whose last bits differ from one kind of CPU to another.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from senone.core.cache import fingerprint
from senone.core.errors import Faults, InputError
from senone.core.files import StrPath, read_text, write_text
from senone.core.user_code import source_digest, source_files
from senone.corpora.corpus import Corpus, Utterance
from senone.features.threads import map_in_threads
from senone.formats.scp import read_scp
from senone.pipeline.settings import Job, TrainJob
from senone.pipeline.stages.features import CorpusFeatures
from senone.pipeline.stages.transformed import TransformedArchive
from senone.reader.dataset import Dataset
from senone.reader.label_index import mlf_files
from senone.reader.settings import ReaderSettings
from senone.training.file_names import MODEL_FILE

IDENTITY_FILE, SOURCE_FOLDER = "identity.json", "source"

Digests = dict[str, str]


@dataclass(frozen=True)
class Identity:
    data: Digests
    """A digest for each set, and for each further file under the key that names it."""
    code: Digests
    """A digest of the source behind each dotted path in the settings."""
    decoded: str | None
    """The first output. The order of keys is the one thing that comparing settings cannot see."""
    has_format_1_features: bool = False
    """The run began in format 1. Nothing is compared by this."""

    @classmethod
    def of(cls, job: Job, corpus: Digests | None = None, has_format_1_features: bool = False) -> "Identity":
        return cls(data_digests(job, corpus), code_digests(job), decoded_output(job), has_format_1_features)

    @classmethod
    def read(cls, folder: Path) -> "Identity | None":
        """A run of format 1 has none."""
        file = folder / IDENTITY_FILE
        try:
            return cls(**json.loads(read_text(file))) if file.is_file() else None
        except (TypeError, ValueError) as error:
            raise InputError(file, f"is damaged: {error}") from None

    def write(self, folder: Path, with_source: bool = True) -> None:
        """Record this identity in a run's folder, with a copy of the user's source as it is today."""
        for path in self.code if with_source else ():
            for name, text in source_files(path).items():
                write_text(folder / SOURCE_FOLDER / name, text)
        write_text(folder / IDENTITY_FILE, json.dumps(asdict(self), indent=2) + "\n")

    def changed_data(self, data: Digests) -> list[str]:
        return [part for part in self.data | data if self.data.get(part) != data.get(part)]

    def changed_code(self, code: Digests) -> list[str]:
        """Give the dotted paths that stand for other source in `code`."""
        return [path for path, digest in self.code.items() if code.get(path, digest) != digest]


def data_digests(job: Job, corpus: Digests | None = None) -> Digests:
    """Digest the files that a job names. `corpus` holds the digests of its sets, if it has those."""
    data = (corpus or {}) | {key: _digest_of_files(paths) for key, paths in _named_files(job)}
    for split, block in _reader_blocks(job):
        for name, stream in block.feature_streams.items():
            if stream.scp_file:
                entries = read_scp(stream.scp_file, stream.prefix_path_in_scp, block.path_map, Faults())
                listed = [(each.key, repr(each.frames), each.path) for each in entries]
                digests = file_digests(path for *_, path in listed)
                data[f"{split}.{name}"] = fingerprint([(*rest, digests[path]) for *rest, path in listed])
    return data


def corpus_digests(corpus: Corpus) -> Digests:
    """Digest each set's audio, labels and speakers, by their keys, and the pronunciations in use."""
    audio = file_digests(utterance.audio.path for utterance in corpus.utterances)

    def digest(utterances: Sequence[Utterance]) -> str:
        rows = [(u.key, audio[u.audio.path], u.rate, u.region, u.words) for u in utterances]
        labels = [[segment[:3] for segment in utterance.own_segments] for utterance in utterances]
        firsts: dict[str, str] = {}  # who shares a voice counts, and the name of a folder does not
        voices = [firsts.setdefault(utterance.speaker, utterance.key) for utterance in utterances]
        return hashlib.sha256(json.dumps([rows, labels, voices]).encode()).hexdigest()[:16]

    digests = {split: digest(utterances) for split, utterances in corpus.splits.items()}
    if corpus.folded_to:
        digests["corpus.phoneSet"] = str(corpus.folded_to)
    spoken = {word: [(p.models, p.probability) for p in each] for word, each in corpus.dictionary.items()}
    return digests | ({"dictionary": fingerprint(spoken)} if spoken else {})


def code_digests(job: Job) -> Digests:
    return {path: source_digest(path) for path in (job.user_paths if isinstance(job, TrainJob) else ())}


def dataset_digest(dataset: Dataset) -> str:
    """Digest the keys, frames and labels of a set that a caller or a list gives."""
    digest = hashlib.sha256(json.dumps([dataset.keys, dataset.lengths.tolist(), list(dataset.dims)]).encode())
    for source in dataset.features.values():
        if isinstance(source, CorpusFeatures):
            audio = file_digests(utterance.audio.path for utterance in source.utterances)
            digest.update(fingerprint(source.archive.front_end, list(audio.values())).encode())
            if isinstance(source.archive, TransformedArchive):
                digest.update(source.archive.transform().digest.encode())
            continue
        for index in range(len(dataset.keys)):
            digest.update(np.ascontiguousarray(source.read(index)).data)
    for labels in dataset.labels.values():
        digest.update(json.dumps(labels.names).encode())
        for runs in labels.utterances:
            digest.update(runs.ids.tobytes() + (b"|" if runs.ends is None else runs.ends.tobytes()))
    return digest.hexdigest()[:16]


def decoded_output(job: Job) -> str | None:
    if not isinstance(job, TrainJob):
        return None
    return next(
        iter(job.outputs or [name for name in job.reader.label_streams if name not in job.inputs]), None
    )


def file_digests(paths: Iterable[StrPath]) -> dict[StrPath, str]:
    def digest(path: StrPath) -> str:
        with suppress(OSError), Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
        return "unreadable"  # whatever reads the file says why, and where it is listed

    distinct = list(dict.fromkeys(paths))
    return dict(zip(distinct, map_in_threads(digest, distinct), strict=True))


def _digest_of_files(paths: Sequence[Path]) -> str:
    return fingerprint(list(file_digests(paths).values()))


def _reader_blocks(job: Job) -> list[tuple[str, ReaderSettings]]:
    blocks = {"reader": job.reader, "cvReader": job.cv_reader} if isinstance(job, TrainJob) else {}
    return [(key, block) for key, block in blocks.items() if block]


def _named_files(job: Job) -> Iterator[tuple[str, Sequence[Path]]]:
    """Yield the user's files that are neither a part of the corpus nor features, each under its key."""
    for key, block in _reader_blocks(job):
        for name, stream in block.label_streams.items():
            if stream.mlf_file or stream.mlf_file_list:
                yield f"{key}.{name}.mlfFile", mlf_files(name, stream, block.path_map)
            if stream.label_mapping_file:
                yield f"{key}.{name}.labelMappingFile", [stream.label_mapping_file]
    runs = {
        "init": getattr(job, "init", None),
        "alignment.run": getattr(getattr(job, "alignment", None), "run", None),
    }
    for key, run in runs.items():
        if run:
            yield key, [run / MODEL_FILE if run.is_dir() else run]
    for prefix, holder in (("", job), ("alignment.", getattr(job, "alignment", None))):
        if questions := getattr(getattr(holder, "triphones", None), "questions", None):
            yield f"{prefix}triphones.questions", [questions]
