"""Only so much of a training set may be left out."""

from senone.core.errors import SenoneError


def refuse_most(left_out: int, total: int, unit: str, why: str) -> None:
    """A result from under half of the data would pass for one from all of it."""
    if 2 * left_out > total:
        raise SenoneError(f"most of training would be left out, {left_out:,} of {total:,} {unit}: {why}")
