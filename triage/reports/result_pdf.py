"""The result for one eye, on a page."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from scoring.assessment import Concern
from scoring.volume import ZONES
from triage import storage
from triage.grading import marks
from triage.models import Decision, Finding, Mark, Result, Review
from triage.reports import typesetting as page
from triage.reports.figures import Figures
from triage.reports.results import Issued
from triage.storage import images

KEY_SLICES = 3
MISSING = "\N{EN DASH}"
WIDTH, HEIGHT = 1000, 420
HEAT_OPACITY = 0.6
MARK_COLOUR = "#35e0ff"
COLOURS = {Decision.ABNORMAL.value: page.RED, Decision.NORMAL.value: page.BLUE}


def write(issued: Issued) -> bytes:
    result, scan, review = issued.result, issued.result.scan, issued.result.review
    acquired = page.day(result.acquired_date) if result.acquired_date else "Unknown"
    patient = {
        "Patient": result.name or "No name given",
        "Patient id": result.identifier or "Unknown",
        "Born": result.birth_date and page.day(result.birth_date),
        "Site": scan.site.name,
    }
    acquisition = {
        "Eye": result.get_eye_display() or "Unknown",
        "Acquired": acquired,
        "Device": scan.device[:200],
        "Scan": f"{scan.pk}, slices: {scan.slices}",
    }
    blocks = [
        page.banner(issued.notice, page.RED if issued.superseded else page.AMBER),
        page.beside(page.facts(patient), page.facts(acquisition)),
        page.banner(issued.conclusion, COLOURS.get(review.decision if review else "", page.AMBER)),
        page.facts(_reading(review) | _opinion(result) | _findings(issued.figures)),
        *_measurements(issued.figures),
        *_key_slices(result),
    ]
    when = page.moment(result.created_at, scan.site.zone)
    footer = f"{result.identifier[:40]} · Scan {scan.pk}, result {result.number}, issued {when}"
    return page.pdf("Retinal OCT screening result", footer.lstrip(" ·"), blocks, issued.stamp)


def _reading(review: Review | None) -> dict[str, object]:
    if review is None:
        return {}
    when = page.moment(review.created_at, review.scan.site.zone)
    return {
        "Reader": review.reader.username,
        "Decided": f"{when}, {review.get_stage_display().lower()}",
        "Reason": review.get_reason_display(),
        "Note": review.note,
        "Caution": review.scan.get_completeness_display(),
    }


def _opinion(result: Result) -> dict[str, object]:
    score, threshold = result.score, result.threshold
    if score is None or threshold is None:
        return {"Model": "The scan was not scored."}
    cutoffs = f"flagged from {threshold.flagged:.2f}, borderline from {threshold.borderline:.2f}"
    doubt = "" if threshold.is_calibrated else "; not calibrated for this site"
    return {
        "Model's band": f"{result.get_band_display()}. {score.reason}".rstrip(". "),
        "Score": f"{score.value:.2f} ({cutoffs}{doubt}). It is not a probability of disease.",
        "Model": f"{score.model.name} ({score.model.digest[:12]})",
    }


def _findings(figures: Figures | None) -> dict[str, object]:
    if figures is None:
        return {"Measurements": "The scan had not been measured."}
    is_off_centre = figures.examination.shows_centre is False
    return {
        "Model's findings": f"{figures.suspected_in_words}. {figures.urgency_in_words}.",
        "Coverage": f"{Concern.OFF_CENTRE.label}." * is_off_centre,
        "Measured by": figures.measured_by_in_words,
    }


def _measurements(figures: Figures | None) -> Iterator[page.Block | None]:
    if figures is None:
        return

    def cells(values: Iterable[float | None], digits: int) -> list[str]:
        return [MISSING if value is None else f"{value:.{digits}f}" for value in values]

    source = "Grader's edit" if figures.edit else "Model"
    rows = [[source, *cells(figures.thickness.values(), 0)]]
    if any(figures.device_thickness.values()):
        rows.append(["Device, on its own grid", *cells(figures.device_thickness.values(), 0)])
    yield page.table(["ETDRS thickness (µm)", *ZONES], rows)
    volumes = figures.volumes_nl
    headings = ["Volume (nl)", *(finding.label for finding in volumes)]
    yield page.table(headings, [[source, *cells(volumes.values(), 1)]])
    yield page.note(
        "C0: central 1 mm. N, S, T, I: nasal, superior, temporal, inferior. "
        "1, 2: inner and outer ring. A dash: not measured."
    )


def _key_slices(result: Result) -> Iterator[page.Block]:
    """The most marked, the model's worst and the middle one, and then others that are marked."""
    scan, score = result.scan, result.score
    marked: dict[int, list[Mark]] = defaultdict(list)
    for mark in result.review.marks.all() if result.review else ():
        marked[mark.slice].append(mark)
    by_area = sorted(marked, key=lambda index: -_lesion_area(marked[index], result))
    wanted = [*by_area[:1], *([score.worst_slice] if score else []), scan.slices // 2, *by_area[1:]]
    for index in sorted([*dict.fromkeys(wanted)][:KEY_SLICES]):
        pixels = storage.load_slice(storage.pixels_name(scan.pixels_checksum), index)
        grey, own = _layer(images.grey_png(images.without_wedges(pixels))), marked.get(index, [])
        findings = ", ".join(dict.fromkeys(mark.label.lower() for mark in own))
        caption = f"Slice {index + 1} of {scan.slices}" + (f". Marked: {findings}" if own else "")
        boxes = "".join(_box(mark, scan.rows, scan.columns) for mark in own)
        heated = None
        if score:
            heat = _heat(storage.load_slice(storage.maps_name(score), index), score.model.map_scale)
            worst = ", the highest" if index == score.worst_slice else ""
            label = f"Heatmap. Slice score {score.slice_scores[index]:.2f}{worst}"
            heated = page.picture(label, _svg(grey + heat))
        yield page.beside(page.picture(caption, _svg(grey + boxes)), heated or page.note(""))
    yield page.note(
        "Slices are stretched to fit, so do not measure on them. Boxes enclose the reader's marks. "
        "Heat runs from violet to yellow on the model's fixed scale."
    )


def _lesion_area(own: list[Mark], result: Result) -> int:
    lesions = (mark for mark in own if mark.finding != Finding.ARTEFACT)
    return int(marks.rasterise(lesions, result.scan.rows, result.scan.columns).sum())


def _heat(values: NDArray[np.float16], scale: tuple[float, float]) -> str:
    return _layer(images.heat_png(values, scale), HEAT_OPACITY)


def _layer(png: bytes, opacity: float = 1) -> str:
    return (
        f'<image width="{WIDTH}" height="{HEIGHT}" preserveAspectRatio="none" opacity="{opacity}" '
        f'href="data:image/png;base64,{b64encode(png).decode()}"/>'
    )


def _box(mark: Mark, rows: int, columns: int) -> str:
    x, y, width, height = np.multiply(mark.box, (WIDTH / columns, HEIGHT / rows) * 2)
    place = f'x="{x}" y="{y}" width="{width}" height="{height}"'
    return f'<rect {place} fill="none" stroke="{MARK_COLOUR}" stroke-width="3"/>'


def _svg(content: str) -> str:
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}">{content}</svg>'
