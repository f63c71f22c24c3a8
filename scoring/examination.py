"""What the examiner says of one scan."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.findings import Finding
from scoring.measurements import Floats, Fovea, Labels, Thickness

THRESHOLD = 0.5
"""Every head is scaled so that its own threshold falls here."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that the heads read of a scan, so that they can be applied or refitted without it."""

    features: NDArray[np.float16]
    """A pooled vector for each slice. That of a slice which cannot be read is NaN."""
    gap_mm: float
    """Between slices, as stated or assumed."""


@dataclass(frozen=True, eq=False)
class Opinion:
    """Confidences from 0 to 1. They are not probabilities of disease."""

    slice_findings: Floats
    """Slices x findings, in the order of `Finding`; 0 for a slice that cannot be read."""
    slice_urgencies: Floats

    @property
    def findings(self) -> dict[Finding, float]:
        return dict(zip(Finding, self.slice_findings.max(0).tolist(), strict=True))

    @property
    def suspected(self) -> tuple[Finding, ...]:
        """The likeliest first."""
        ranked = sorted(self.findings.items(), key=lambda pair: -pair[1])
        return tuple(finding for finding, confidence in ranked if confidence >= THRESHOLD)

    @property
    def urgency(self) -> float:
        return float(self.slice_urgencies.max())

    @property
    def urgent(self) -> bool:
        return self.urgency >= THRESHOLD


@dataclass(frozen=True, eq=False)
class Examination(Opinion):
    digest: str
    """Of the examiner. Evidence suits only heads that began as this examiner's."""
    evidence: Evidence
    layers: Floats
    """Slices x `Line` x columns, in the scan's own rows; NaN where not traced."""
    labels: Labels
    """An `Outline` or 0 for each of the scan's pixels."""
    fovea: Fovea | None
    shows_centre: bool | None
    """Whether a volume shows the fovea and the central 3 mm. None for a single B-scan."""
    thickness: Thickness | None
    volumes_nl: dict[Finding, float] | None
