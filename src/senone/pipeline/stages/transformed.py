"""A set's features as a triphone system transforms them, which are cached like any others."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from senone.formats.parameter_kind import USER, ParameterKind
from senone.pipeline.stages.features import FeatureArchive

if TYPE_CHECKING:  # a report reads a run's identity, and must not load JAX
    from senone.pipeline.systems.feature_transform import FeatureTransform

_REVISION = 1
"""Raise this when a transform gives other values, so that cached features are made again."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TransformedArchive(FeatureArchive):
    """Every set is adapted from a first pass, so a network learns from features like those it will meet."""

    plain: FeatureArchive
    transform: Callable[[], FeatureTransform]
    """This is called only once the frames are needed, because it may train triphones."""
    width: int

    @classmethod
    def of(
        cls, plain: FeatureArchive, transform: Callable[[], FeatureTransform], width: int
    ) -> TransformedArchive:
        same = plain.corpus, plain.split, plain.front_end, plain.progress, plain.sample_rate
        return cls(*same, plain.own_front_ends, plain=plain, transform=transform, width=width)

    @classmethod
    def by(cls, plain: FeatureArchive, transform: FeatureTransform) -> TransformedArchive:
        """Pass the features through a transform that is trained already."""
        return cls.of(plain, lambda: transform, transform.dim)

    @property
    def dim(self) -> int:
        return self.width

    @property
    def kind(self) -> ParameterKind:
        return USER

    @cached_property
    def identity(self) -> list[object]:
        return [_REVISION, self.plain.identity, self.plain.source().speakers, self.transform().digest]

    def _frames(self) -> Iterator[NDArray[np.float32]]:
        transform = self.transform()
        with self.progress.task(f"Transforming the features of {self.split}", 1):
            yield from transform(self.plain.source())
