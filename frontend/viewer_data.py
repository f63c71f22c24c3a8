"""One scan's data for the viewer, without whatever is hidden from its reader."""

from datetime import date
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.dateformat import format as format_date
from django.utils.text import Truncator

from frontend import examination_data
from frontend.charts import base
from triage.accounts import permissions
from triage.grading import drafts, marks
from triage.grading.edits import Measurements, measurements_for
from triage.models import Examination, Outcome, Review, Scan
from triage.models.reviews import REASONS, Decision, Reason
from triage.patients import history
from triage.storage import images
from triage.worklist.visibility import Visibility, visibility_for

FRAGMENTS = ("identity", "summary", "measurements", "readings", "deciding")
GEOMETRY = ("slices", "rows", "columns", "row_mm", "column_mm", "slice_mm")
FORMER_REASONS = set(Reason).difference(*REASONS.values())
"""Broad names for disease. Each is offered only to amend a decision that has it."""
MOST_COMPARED = 40
NOTE_IN_CAPTION = 64


def describe(request: HttpRequest, scan: Scan) -> dict[str, Any]:
    user = permissions.user_of(request)
    seen = visibility_for(user, scan)
    same_images = permissions.scans(user).filter(pixels_checksum=scan.pixels_checksum)
    twins = same_images.filter(withdrawn_at=None).exclude(pk=scan.pk)
    found = measurements_for(user, scan, seen)
    examination = found.examination if found else None
    draft = drafts.to_resume(user, scan, seen)
    unoffered = FORMER_REASONS - {draft["reason"]}
    context = {
        "scan": scan,
        "visibility": seen,
        "twins": [] if scan.withdrawn_at else twins[:5],
        "outcomes": [*Outcome.choices, ("", "No outcome")],
        "reasons": [choice for choice in Reason.choices if choice[0] not in unoffered],
        "decisions": Decision.choices,
        **examination_data.findings(scan, examination),
        **examination_data.figures(scan, found),
    }
    case = {
        "id": scan.pk,
        "caption": caption(scan),
        "eye": scan.eye,
        **version_stamp(scan, seen, found),
        # An amendment, or a second look at a closed scan, is outside the worklist's order.
        "is_queued": scan.is_open and not seen.blocked_reason and not seen.own,
        **{name: getattr(scan, name) for name in GEOMETRY},
        "lines": scan.slice_lines,
        "start": examination_data.opening_slice(scan, seen),
        "fovea": found.figures.fovea if found else None,
        "urls": _urls(scan, seen),
        "draft": draft,
        "reasons": REASONS | {Decision.ABNORMAL: [*REASONS[Decision.ABNORMAL], *FORMER_REASONS]},
        "readings": [_reading(review) for review in seen.visible if review != seen.own],
        "related": _related(scan),
        "html": {
            name: render_to_string(f"frontend/scan/{name}.html", context, request)
            for name in FRAGMENTS
        },
    }
    return case | _opinion(scan, examination) if seen.sees_model else case


def version_stamp(scan: Scan, seen: Visibility, found: Measurements | None) -> dict[str, object]:
    """If any of this has changed, a prefetched scan is out of date."""
    return {
        "version": scan.version,
        "may_decide": not seen.blocked_reason,
        "sees_model": seen.sees_model,
        "edit": found.ids["edit"] if found else None,
    }


def caption(scan: Scan) -> str:
    eye = f"{scan.get_eye_display()} eye" if scan.eye else "Eye unknown"
    day = format_date(scan.acquired_date, "j M Y") if scan.acquired_date else "date unknown"
    return f"{eye}, {day}"


def _urls(scan: Scan, seen: Visibility) -> dict[str, str]:
    """The viewer appends a slice number to the `slices` and `heat` URLs."""
    names = {"page": "scan", "case": "case", "viewed": "viewed"}
    names |= {"draft": "api:draft", "decide": "api:reviews"}
    urls = {key: reverse(name, args=[scan.pk]) for key, name in names.items()}
    urls["slices"] = reverse("slice", args=[scan.pk, 0]).removesuffix("0")
    if scan.score_id and seen.sees_model:
        urls["heat"] = reverse("heat", args=[scan.pk, scan.score_id, 0]).removesuffix("0")
    if scan.examination_id and seen.sees_model:
        urls["measurements"] = reverse("measurements", args=[scan.pk])
        if not seen.blocked_reason:
            urls["edits"] = reverse("api:edits", args=[scan.pk])
    if scan.localizer_checksum:
        urls["localizer"] = reverse("localizer", args=[scan.pk])
    if seen.is_blind and not scan.is_open:
        urls["second_reading"] = reverse("second-reading")
    return urls


def _opinion(scan: Scan, examination: Examination | None) -> dict[str, object]:
    score, threshold = scan.score, scan.threshold
    if not score or not threshold:
        return {}
    slices = enumerate(zip(score.slice_scores, score.slice_faults, strict=True))
    unusual = {i for i, (value, fault) in slices if fault or value >= threshold.borderline}
    return {
        "worst": score.worst_slice,
        "scores": score.slice_scores,
        "faults": score.fault_sentences,
        "suspicious": sorted(unusual | examination_data.suspected_slices(examination)),
        "heat_scale": images.heat_range(score.model.map_scale),
        "profile": base.slice_profile(score.slice_scores, score.fault_sentences, threshold.flagged),
    }


def _reading(review: Review) -> dict[str, object]:
    said = (
        review.get_decision_display(),
        review.get_outcome_display(),
        review.get_reason_display(),
    )
    marked = marks.as_data(review)
    slices = ", ".join(str(index + 1) for index in sorted({mark["slice"] for mark in marked}))
    lines = (
        f"{review.get_stage_display()} by {review.reader}",
        " · ".join(filter(None, said)),
        f"Marked slices: {slices}" if marked else "No marks",
        Truncator(" ".join(review.note.split())).chars(NOTE_IN_CAPTION),
    )
    return {"caption": "\n".join(filter(None, lines)), "marks": marked}


def _related(scan: Scan) -> list[dict[str, str]]:
    """The fellow eye of this visit, then this eye's other visits, then the rest; nearest first."""
    day = scan.acquired_date

    def kind(other: Scan) -> tuple[int, str]:
        if not (scan.eye and other.eye):
            return 3, "Other scan"
        if other.eye != scan.eye:
            return 0 if other.acquired_date == day else 2, "Fellow eye"
        if not day or not other.acquired_date or other.acquired_date == day:
            return 1, "Same eye"
        return 1, "Earlier visit" if other.acquired_date < day else "Later visit"

    def order(other: Scan) -> tuple[int, int]:
        return kind(other)[0], abs(((other.acquired_date or date.min) - (day or date.min)).days)

    others = sorted(history.scans_of(scan.patient).exclude(pk=scan.pk), key=order)
    return [
        {"label": f"{kind(other)[1]}: {caption(other)}", "url": reverse("case", args=[other.pk])}
        for other in others[:MOST_COMPARED]
    ]
