"""`reader` and `cvReader` may be an HTKMLFReader, or the HTK deserializers in either of their layouts."""

from typing import Any

from senone.cli.cntk.keys import UNSUPPORTED_IN_READER, UNSUPPORTED_IN_STREAM
from senone.cli.cntk.translator import Translator
from senone.formats.cntk_config import Block, Entry
from senone.reader.settings import FeatureStream, LabelStream, ReaderSettings, ReaderType

_DESERIALIZERS = ("HTKFeatureDeserializer", "HTKMLFDeserializer")
_NO_LIMIT = 2**31 - 1


def reader_settings(translator: Translator, block: Block) -> ReaderSettings:
    translator.refuse(block, UNSUPPORTED_IN_READER)
    entries = translator.entries(ReaderSettings, block, skip=("path_map", "verbosity"))
    given: dict[str, Any] = {"path_map": translator.path_map}
    if "randomize" in entries:
        given["randomize"] = entries["randomize"].text.lower()
    if "randomization_seed" not in entries and (seed := translator.own("seed")):
        given["randomization_seed"] = translator.value(seed, int)

    if listed := translator.find(block, "deserializers"):
        homes = [_inputs(each) for each in listed.blocks or [listed.block]]
        given |= {
            "reader_type": ReaderType.DESERIALIZERS,
            "frame_mode": translator.get(block, "frameMode", False),
        }
    else:
        homes = [block]
        given["reader_type"] = translator.value(block.require("readerType"), ReaderType)
    if given["reader_type"] is ReaderType.DESERIALIZERS:
        translator.ignore(entries.pop("minibatch_mode", None))
        translator.ignore(entries.pop("max_utterance_length", None))
        given["max_utterance_length"] = _NO_LIMIT

    streams = {}
    for entry in (entry for home in homes for entry in home.entries.values() if entry.blocks):
        if entry.name in streams:
            raise entry.place.error(f"{block.name} has two streams named {entry.name}")
        streams[entry.name] = _stream(translator, entry)
    if not any(isinstance(stream, FeatureStream) for stream in streams.values()):
        raise block.place.error(f"{block.name} needs a stream of features: a block with scpFile and dim")
    return translator.filled(ReaderSettings, block, entries, streams=streams, **given)


def _inputs(deserializer: Block) -> Block:
    kind = deserializer.require("type")
    if kind.text.lower() not in map(str.lower, _DESERIALIZERS):
        raise kind.place.error(f"{kind.text} is not supported; there are {' and '.join(_DESERIALIZERS)}")
    deserializer.find("module")
    return deserializer.require("input").block


def _stream(translator: Translator, entry: Entry) -> FeatureStream | LabelStream:
    entry.used, block = True, entry.block
    translator.refuse(block, UNSUPPORTED_IN_STREAM)
    if block.entries.keys() & {"mlffile", "mlffilelist"}:
        return translator.filled(LabelStream, block, translator.entries(LabelStream, block))
    if "scpfile" in block.entries:
        return translator.filled(FeatureStream, block, translator.entries(FeatureStream, block))
    raise entry.place.error(f"{entry.name} has no scpFile or mlfFile; only features and labels are supported")
