"""From what the examiner says of a scan to a stored file, and the row that names it.

SciPy is imported only where it is used, so that the web server starts without it.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from scoring.examiner.release import examiner_digest
from triage.inference import registry
from triage.models import Examination, RefittedHeads, Scan, ScoringModel
from triage.models.examinations import mirrored
from triage.storage import examinations

if TYPE_CHECKING:
    from scoring import examination as found

MEASUREMENTS = ("fovea", "right_eye_thickness", "volumes_nl", "shows_centre")


class Examining:
    """Examines some of one site's scans. Once made, it needs no database, so suits any thread."""

    def __init__(self, site_id: int, model: ScoringModel, scans: Iterable[Scan]) -> None:
        self.heads = registry.heads_for(site_id, model)
        stored = Examination.objects.filter(scan__in=scans, examiner=examiner_digest())
        self.newest = {one.scan_id: one for one in stored.order_by("pk")}

    def examination_of(self, scan: Scan, examine: Callable[[], "found.Examination"]) -> Examination:
        """A stored one, or a new one that is not yet saved. Call within `deletion.deriving`."""
        if earlier := self.newest.get(scan.pk):
            if earlier.heads_id == (self.heads and self.heads.pk):
                return earlier
            opinion = _opinion(self.heads, examinations.load_evidence(earlier))
            measured = {name: getattr(earlier, name) for name in MEASUREMENTS}
        else:
            result = examine()
            opinion = _opinion(self.heads, result.evidence) if self.heads else result
            measured = _measured(scan, result)
            examinations.save(scan.pk, result)
        return Examination(
            scan=scan,
            examiner=examiner_digest(),
            heads=self.heads,
            findings={name.value: _rounded(value) for name, value in opinion.findings.items()},
            suspected=[finding.value for finding in opinion.suspected],
            urgency=_rounded(opinion.urgency),
            urgent=opinion.urgent,
            slice_findings=_rounded(opinion.slice_findings),
            slice_urgencies=_rounded(opinion.slice_urgencies),
            **measured,
        )


def _opinion(refitted: RefittedHeads | None, evidence: "found.Evidence") -> "found.Opinion":
    from scoring.examiner.heads import Heads

    heads = Heads.from_bytes(bytes(refitted.weights)) if refitted else Heads.shipped()
    return heads.opinion(evidence)


def _measured(scan: Scan, result: "found.Examination") -> dict[str, Any]:
    from scoring.measurements import etdrs_thickness

    thickness, volumes = result.thickness, result.volumes_nl
    if thickness and scan.eye == "L":
        thickness = mirrored(thickness)
    elif thickness and not scan.eye:
        thickness = etdrs_thickness(
            result.layers, scan.spacing, result.fovea, "R", scan.slice_lines
        )
    return {
        "fovea": result.fovea and list(result.fovea),
        "right_eye_thickness": thickness,
        "volumes_nl": volumes and {finding.value: volume for finding, volume in volumes.items()},
        "shows_centre": result.shows_centre,
    }


def _rounded(confidences: ArrayLike) -> Any:
    """Downwards, so that none crosses its threshold."""
    return (np.floor(np.asarray(confidences, float) * 10_000) / 10_000).tolist()
