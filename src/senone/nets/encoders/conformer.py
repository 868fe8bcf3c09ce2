"""`model.type=conformer` has a Conformer's convolution and feed-forward modules, without its attention."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from senone.core.schedule import Schedule
from senone.nets.settings import MAX_LAYER_SIZE, SIZE_RANGE, Demand, LayeredSettings, layer_demands

MAX_KERNEL_SIZE = 101


@dataclass(frozen=True)
class ConformerSettings(LayeredSettings):
    kernel_size: int = 15
    bands: int = 0  # the filter-bank channels to convolve along; 0 leaves that out
    band_filters: Schedule[int] = field(default=Schedule((32,)))

    encoder_class = "senone.nets.conformer:Conformer"

    def demands(self) -> Iterator[Demand]:
        yield from super().demands()
        is_level, odd_sizes = len(set(self.layer_sizes.values)) == 1, range(1, MAX_KERNEL_SIZE + 1, 2)
        yield "layer_sizes", is_level, "hold one size throughout, for a Conformer's blocks add to their input"
        yield "kernel_size", self.kernel_size in odd_sizes, f"be odd, and at most {MAX_KERNEL_SIZE}"
        yield "bands", 0 <= self.bands <= MAX_LAYER_SIZE, f"be 0 or {SIZE_RANGE}"
        yield from layer_demands("band_filters", self.band_filters)
