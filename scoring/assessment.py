"""What scoring says of one scan."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scoring.examination import Examination


class Band(StrEnum):
    FLAGGED = "flagged"
    BORDERLINE = "borderline"
    LOW = "low"
    UNGRADABLE = "ungradable"


class Fault(StrEnum):
    """Why a slice cannot be read. Stored scores hold these names."""

    BLANK = "The image is blank, or its signal is too weak"
    NOISY = "The image is too noisy"
    FOREIGN = "The image does not look like a retinal OCT B-scan"
    INVERTED = "The retina is upside down"
    CUT_OFF = "The retina is cut off by the edge of the image"
    NO_SIGNAL = "The signal is lost, as in a blink or behind an opacity"
    NOT_FLATTENED = "The retina could not be followed and flattened"
    NON_MACULAR = "The scan is not of the macula"
    DISCONTINUOUS = "The slices do not continue one retina, so they may be of different eyes"


class Concern(StrEnum):
    """Why an eye is never `low`, whatever its score. The weightiest comes first."""

    URGENT = "urgent"
    SUSPECTED = "suspected"
    NOT_FLATTENED = "not_flattened"
    OFF_CENTRE = "off_centre"

    @property
    def label(self) -> str:
        return {
            Concern.URGENT: "Sight-threatening disease is suspected",
            Concern.SUSPECTED: "A finding is suspected",
            Concern.NOT_FLATTENED: "The retina could not be followed in every slice",
            Concern.OFF_CENTRE: "The scan does not show the fovea and the central 3 mm",
        }[self]


def concerns_of(
    examination: "Examination | None", slice_faults: Sequence[str | None]
) -> tuple[Concern, ...]:
    raised = {
        Concern.URGENT: examination and examination.urgent,
        Concern.SUSPECTED: examination and examination.suspected,
        Concern.NOT_FLATTENED: f"{Fault.NOT_FLATTENED}." in slice_faults,
        Concern.OFF_CENTRE: examination and examination.shows_centre is False,
    }
    return tuple(concern for concern in Concern if raised[concern])


@dataclass(frozen=True)
class Thresholds:
    """A score at or above a threshold is in its band; `low` is what lies under both."""

    flagged: float
    borderline: float

    def updated(self, flagged: float | None, borderline: float | None) -> "Thresholds":
        """With those that are given. The borderline threshold is never above the other."""
        flagged = self.flagged if flagged is None else flagged
        borderline = self.borderline if borderline is None else borderline
        return Thresholds(flagged, min(flagged, borderline))

    def band(
        self, score: float, *, gradable: bool = True, concerns: Collection[Concern] = ()
    ) -> Band:
        if not gradable:
            return Band.UNGRADABLE
        if score >= self.flagged or Concern.URGENT in concerns:
            return Band.FLAGGED
        # Written so that NaN is never low.
        return Band.LOW if score < self.borderline and not concerns else Band.BORDERLINE


@dataclass(frozen=True, eq=False)
class Assessment:
    score: float
    slice_scores: tuple[float, ...]
    slice_burdens: tuple[float, ...]
    """The abnormal area of each slice, in the scan's own pixels."""
    slice_faults: tuple[str | None, ...]
    """Why each slice could not be trusted, or None."""
    band: Band
    """By the model's starting thresholds, and by `concerns`."""
    reason: str | None
    """Why the scan is ungradable, or None."""
    maps: NDArray[np.float16] | None
    """Shaped like the scan's pixels, to be shown on the model's `map_scale`."""
    examination: "Examination | None" = None
    """`Scorer.assess` always gives one."""

    @property
    def concerns(self) -> tuple[Concern, ...]:
        return concerns_of(self.examination, self.slice_faults)

    @property
    def burden(self) -> float:
        return sum(self.slice_burdens)

    @property
    def worst_slice(self) -> int:
        """The highest-scoring slice, taken from the trusted ones where there are any."""
        return max(
            range(len(self.slice_scores)),
            key=lambda index: (self.slice_faults[index] is None, self.slice_scores[index]),
        )
