"""An eye's findings and measurements, as results and exports give them."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from scoring.assessment import Band
from scoring.findings import OUTLINE_FINDINGS, Finding
from scoring.volume import ZONES
from triage.grading.edits import Measurements
from triage.models import Examination, MeasurementEdit, Result, Scan
from triage.reports import tables

OUTLINED = [one for one in Finding if one in (*OUTLINE_FINDINGS.values(), Finding.DRUSEN)]
COLUMNS = (
    *("model_urgency", "model_urgent", "model_suspected"),
    *(f"model_{finding}" for finding in Finding),
    "measured_by",
    *(f"{zone}_um" for zone in ZONES),
    *(f"{finding}_nl" for finding in OUTLINED),
    *(f"device_{zone}_um" for zone in ZONES),
)
# The names are LOINC's: "Macular grid.NAME subfield thickness by OCT".
LOINC_ZONES = {
    "C0": ("57109-1", "center"),
    "S1": ("57110-9", "inner superior"),
    "N1": ("57111-7", "inner nasal"),
    "I1": ("57112-5", "inner inferior"),
    "T1": ("57113-3", "inner temporal"),
    "S2": ("57114-1", "outer superior"),
    "N2": ("57115-8", "outer nasal"),
    "I2": ("57116-6", "outer inferior"),
    "T2": ("57117-4", "outer temporal"),
}


def loinc(zone: str) -> tuple[str, str]:
    code, name = LOINC_ZONES[zone]
    return code, f"Macular grid.{name} subfield thickness by OCT"


@dataclass(frozen=True)
class Figures:
    """Findings are always the model's. Measurements are a grader's if there is an edit."""

    scan: Scan
    eye: str
    band: str
    examination: Examination
    edit: MeasurementEdit | None

    @property
    def urgent(self) -> bool | None:
        """None where the scan is too poor to rule it out."""
        return self.examination.urgent or (None if self.band == Band.UNGRADABLE else False)

    @property
    def suspected(self) -> list[Finding] | None:
        """None where the scan is too poor to rule them out."""
        found = [Finding(name) for name in self.examination.suspected]
        return found or (None if self.band == Band.UNGRADABLE else [])

    @property
    def urgency_in_words(self) -> str:
        """Never "not urgent", which could be read as overruling an urgent referral."""
        verdict = {True: "is suspected", False: "is not suspected", None: "could not be judged"}
        return f"Sight-threatening disease {verdict[self.urgent]}"

    @property
    def suspected_in_words(self) -> str:
        if self.suspected is None:
            return "Could not be judged"
        named = ", ".join(finding.label for finding in self.suspected).capitalize()
        return named or ("Unclassified" if self.band == Band.FLAGGED else "None")

    @property
    def measured_by(self) -> str:
        return "grader" if self.edit else "model"

    @property
    def measured_by_in_words(self) -> str:
        return f"The model, edited by {self.edit.grader.username}" if self.edit else "The model"

    @cached_property
    def thickness(self) -> dict[str, float | None]:
        # A superseded result keeps the zones of the eye that it named.
        measured = copy(self.edit or self.examination)
        measured.scan = copy(self.scan)
        measured.scan.eye = self.eye
        return {zone: (measured.thickness or {}).get(zone) for zone in ZONES}

    @property
    def volumes_nl(self) -> dict[Finding, float | None]:
        volumes = (self.edit or self.examination).volumes_nl or {}
        return {finding: volumes.get(finding) for finding in OUTLINED}

    @property
    def device_thickness(self) -> dict[str, float | None]:
        zones = self.scan.device_thickness if self.eye == self.scan.eye else None
        return {zone: (zones or {}).get(zone) for zone in ZONES}


def of_scan(scan: Scan) -> Figures | None:
    if scan.examination is None:
        return None
    edit = _newest_edit(scan.examination, scan.edits.all())
    return Figures(scan, scan.eye, scan.band, scan.examination, edit)


def of_result(result: Result) -> Figures | None:
    """As they stood when it was issued, so that measuring a stored scan changes no sent result."""
    scan, earlier = result.scan, {"created_at__lte": result.created_at}
    examination = scan.examination
    if examination and examination.created_at > result.created_at:
        examination = scan.examinations.filter(**earlier).order_by("pk").last()
    if examination is None:
        return None
    edit = _newest_edit(examination, scan.edits.filter(**earlier))
    return Figures(scan, result.eye, result.band, examination, edit)


def _newest_edit(
    examination: Examination, edits: QuerySet[MeasurementEdit]
) -> MeasurementEdit | None:
    """None if it restored the model's own lines and fovea."""
    edit = edits.order_by("pk").last()
    return edit if Measurements(examination, edit).is_edited else None


def edited_since(result: Result) -> bool:
    """Even an edit that was undone counts, since a stamped copy may have gone out meanwhile."""
    return result.scan.edits.filter(created_at__gt=result.created_at).exists()


def row(figures: Figures | None) -> tables.Row:
    """Under `COLUMNS`. What is missing is an empty cell."""
    if figures is None:
        return [None] * len(COLUMNS)
    examination, suspected = figures.examination, figures.suspected
    return (
        round(examination.urgency, 4),
        None if figures.urgent is None else int(figures.urgent),
        None if suspected is None else " ".join(suspected) or "none",
        *(round(examination.findings[finding], 4) for finding in Finding),
        figures.measured_by,
        *figures.thickness.values(),
        *figures.volumes_nl.values(),
        *figures.device_thickness.values(),
    )
