"""The migration of a model file from format 1, which had one kind for networks and another for HMMs."""

from dataclasses import replace

import numpy as np

from senone.formats.tensor_file import Contents
from senone.graphs.phone_loop import NO_PHONE
from senone.graphs.units import Units
from senone.hmm.topology import hmm_units
from senone.pipeline.systems.acoustic import Arrays, Header
from senone.pipeline.systems.hmms import FEATURES, HmmModel


def migrated(header: Header, arrays: Arrays) -> Contents:
    if header.get("kind") == "HMM model":
        return {
            "kind": "model",
            "acoustic": "hmms",
            "files": header["files"],
            "front_ends": {FEATURES: header["frontEnd"]},
            "sample_rate": header["sampleRate"],
            "units": hmm_units(HmmModel(header["files"]).hmms).stored(),
            "decoders": header["decoders"],
        }, {f"decoders/{name}": values for name, values in arrays.items()}

    if header.get("kind") != "model":
        return header, dict(arrays)
    header = {"acoustic": "network", **header, **header.get("attachments", {})}
    if decoder := header.get("decoder"):
        task = header["task"]
        labels = task["streams"][next(iter(task["outputs"]))]["labels"]
        units = _network_units(labels, decoder, arrays["attached/class_phones"])
        header |= {"units": units.stored(), "decoders": {"phones": decoder}}
    return header, {name.replace("attached/", "decoders/phones/", 1): x for name, x in arrays.items()}


def _network_units(labels: list[str], decoder: Header, class_phones: np.ndarray) -> Units:
    """The decoder tells which states training saw. Their counted transitions were not kept apart from it."""
    if decoder["blank"] is not None:
        return Units.of_ctc(labels, decoder["blank"])
    seen = Units.from_names(
        [label * int(p != NO_PHONE) for label, p in zip(labels, class_phones, strict=True)]
    )
    unseen = {p: each for p, each in Units.from_names(labels).models.items() if p not in decoder["phones"]}
    models = {phone: seen.models[phone] for phone in decoder["phones"]} | unseen
    return replace(seen, names=tuple(labels), models=models, unseen=tuple(unseen))
