"""How HMMs are re-estimated, and the schedules that train monophones and triphones."""

from dataclasses import dataclass, replace
from pathlib import Path

from senone.core.errors import SenoneError

_PARAMETER_LETTERS = "tmvw"
_MOST_CONTEXT = 20


@dataclass(frozen=True)
class UpdateRules:
    parameters: str = _PARAMETER_LETTERS
    """HTK's -u: transitions, means, variances, weights."""
    variance_floor: float = 0.0
    """For the streams that have no varFloor macro."""
    weight_floor: float = 0.0
    """A probability: HTK's -w times 1e-5."""

    def __post_init__(self) -> None:
        if unknown := set(self.parameters) - set(_PARAMETER_LETTERS):
            raise SenoneError(
                f"-u {min(unknown)} is not supported; choose among the letters {_PARAMETER_LETTERS}"
            )
        if self.variance_floor < 0 or self.weight_floor < 0:
            raise SenoneError("the floors -v and -w must not be negative")


@dataclass(frozen=True)
class MonophoneSettings:
    num_states: int = 3
    """Emitting states of each phone."""
    mixtures: tuple[int, ...] = (1, 2, 4, 8)
    """The Gaussians of each state, stage by stage."""
    passes: int = 4
    """Of embedded re-estimation in each stage."""
    flat_start: bool = False
    """Ignore the label times. Labels without times, and words, always get a flat start."""
    flat_start_passes: int = 8
    """Further passes with one Gaussian, after a flat start."""
    segment_rounds: int = 4
    """The most rounds of HInit, and of HRest, on the labelled segments."""
    variance_floor: float = 0.01
    """As a fraction of the global variance."""

    def __post_init__(self) -> None:
        if not self.mixtures or self.mixtures[0] < 1 or list(self.mixtures) != sorted(self.mixtures):
            raise SenoneError(f"mixtures must be a rising list such as [1,2,4,8], not {list(self.mixtures)}")
        if min(self.num_states, self.passes, self.segment_rounds) < 1 or self.flat_start_passes < 0:
            raise SenoneError(
                "numStates, passes and segmentRounds must be 1 or more, flatStartPasses 0 or more"
            )
        if not 0 < self.variance_floor <= 1:
            raise SenoneError(f"varianceFloor must be above 0 and at most 1, not {self.variance_floor}")


@dataclass(frozen=True)
class LdaSettings:
    context: int = 3
    """So many frames on each side are spliced with a frame."""
    dim: int = 40

    def __post_init__(self) -> None:
        if not 0 <= self.context <= _MOST_CONTEXT or self.dim < 1:
            raise SenoneError(f"lda.context must be from 0 to {_MOST_CONTEXT}, and lda.dim 1 or more")


@dataclass(frozen=True)
class FmllrSettings:
    """A speaker needs so many frames of speech for each kind of transform."""

    diagonal_frames: int = 100
    full_frames: int = 1000

    def __post_init__(self) -> None:
        if not 1 <= self.diagonal_frames <= self.full_frames:
            raise SenoneError("fmllr.diagonalFrames must be 1 or more, and at most fmllr.fullFrames")


@dataclass(frozen=True)
class TriphoneSettings:
    """The first stage is on the front end's own features. `lda` adds a stage, and `fmllr` another."""

    monophones: MonophoneSettings = MonophoneSettings(mixtures=(1, 2), passes=1, segment_rounds=2)
    """These only make the first alignment."""
    leaves: int | None = None
    """The most tied states. By default their number follows from the amount of speech."""
    gaussians: int | None = None
    """The most Gaussians in all. By default there are six for each of `leaves`."""
    questions: Path | None = None
    """A file of HHEd's QS lines. By default the questions come from clustering the phones."""
    silence: tuple[str, ...] | None = None
    """LDA and fMLLR pass over these phones. By default they are known by their names and places."""
    passes: int = 35
    realignments: int = 3
    lda: LdaSettings | None = None
    fmllr: FmllrSettings | None = None

    def __post_init__(self) -> None:
        if any(size is not None and size < 1 for size in (self.leaves, self.gaussians, self.passes)):
            raise SenoneError("leaves, gaussians and passes must be 1 or more")
        if not 0 <= self.realignments < self.passes:
            raise SenoneError(f"realignments must be 0 or more, and fewer than the {self.passes} passes")

    @property
    def name(self) -> str:
        """This is Kaldi's name for the last stage."""
        return "tri3" if self.fmllr else "tri2" if self.lda else "tri1"

    def up_to(self, name: str) -> "TriphoneSettings":
        """Give these settings with the stages that lead to "tri1", "tri2" or "tri3", and no others."""
        lda = None if name == "tri1" else self.lda or LdaSettings()
        return replace(self, lda=lda, fmllr=self.fmllr or FmllrSettings() if name == "tri3" else None)

    @property
    def earlier(self) -> "TriphoneSettings | None":
        """These are the settings of the stage before the last, if there is one."""
        return replace(self, fmllr=None) if self.fmllr else replace(self, lda=None) if self.lda else None

    def sizes(self, num_frames: int) -> tuple[int, int]:
        """Give the most leaves and Gaussians for a training set. For TIMIT they are those of Kaldi's recipe.

        >>> TriphoneSettings().sizes(1_120_000), TriphoneSettings().sizes(480_000)
        ((2500, 15000), (1196, 7176))
        """
        leaves = self.leaves or round(2500 * (num_frames / 1_120_000) ** 0.87)
        return leaves, self.gaussians or 6 * leaves
