"""These are CNTK's log lines, which people's scripts read."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from senone.learners.rates import momentum_per_sample, nominal_size, time_constant
from senone.learners.settings import SgdSettings
from senone.reader.settings import ReaderSettings

_CROSS_ENTROPY = "CrossEntropyWithSoftmax"
_LARGEST_EXPONENT = 709


class Figure(NamedTuple):
    node: str
    mean: float
    frames: int

    def __str__(self) -> str:
        """
        >>> print(Figure("Err", 0.5, 20), Figure("Err", 2e-5, 20), sep="; ")
        Err = 0.50000000 * 20; Err = 2.00000000e-05 * 20
        """
        return f"{self.node} = {self.mean:.8{'e' if 'e' in f'{self.mean:.8g}' else 'f'}} * {self.frames}"


def figures(
    reader: ReaderSettings, means: Mapping[str, tuple[float, float | None]], frames: int
) -> list[Figure]:
    """Give each output's loss and error, under the names that SimpleNetworkBuilder gives such nodes."""
    found = []
    for output, values in means.items():
        if (labels := reader.label_streams.get(output)) is None:
            nodes = "SquareError", ""
        elif labels.phone_boundaries:
            nodes = "ForwardBackward", "EditDistanceError"
        else:
            nodes = _CROSS_ENTROPY, "EvalClassificationError"
        prefix = f"{output}." if len(means) > 1 else ""
        pairs = zip(nodes, values, strict=True)
        found += [Figure(prefix + node, mean, frames) for node, mean in pairs if mean is not None]
    return found


def final_results(shown: list[Figure], minibatch_size: int) -> str:
    parts = []
    for figure in shown:
        parts.append(str(figure))
        if figure.node.endswith(_CROSS_ENTROPY):
            parts.append(f"perplexity = {math.exp(min(figure.mean, _LARGEST_EXPONENT)):.8f}")
    return f"Final Results: Minibatch[1-{-(-shown[0].frames // max(minibatch_size, 1))}]: {'; '.join(parts)}"


def epoch_lines(
    record: Mapping[str, Any], sgd: SgdSettings, reader: ReaderSettings, outputs: list[str], frames_seen: int
) -> list[str]:
    def of_split(split: str, frames: int) -> list[Figure]:
        suffixes = {name: f"_{name}" if len(outputs) > 1 else "" for name in outputs}
        means = {
            n: (record[f"{split}_loss{end}"], record[f"{split}_error{end}"]) for n, end in suffixes.items()
        }
        weighted = [Figure("Objective", record[f"{split}_loss"], frames)] if len(outputs) > 1 else []
        return weighted + figures(reader, means, frames)

    epoch, rate = record["epoch"] - 1, float(np.float32(record["rate_per_sample"]))
    size = nominal_size(sgd, epoch, reader.nbruttsineachrecurrentiter.at(epoch) if reader.truncated else None)
    momentum = momentum_per_sample(sgd, epoch, size)
    finished = f"Finished Epoch[{epoch + 1:2d} of {sgd.max_epochs}]:"
    lines = [
        f"Starting Epoch {epoch + 1}: learning rate per sample = {rate:f}  effective momentum = "
        f"{momentum**size:f}  momentum as time constant = {time_constant(momentum):.1f} samples",
        f"{finished} [Training] {'; '.join(map(str, of_split('train', record['frames'])))}; "
        f"totalSamplesSeen = {frames_seen}; learningRatePerSample = {rate:.8g}; "
        f"epochTime={record['seconds']:.6g}s",
    ]
    if record["dev_loss"] is not None:
        dev = of_split("dev", record["dev_frames"])
        lines.append(final_results(dev, sgd.minibatch_size.at(epoch)))
        lines.append(f"{finished} [Validate] {'; '.join(map(str, dev))}")
    return lines
