"""From what was seen in each slice to the examination of an eye."""

from collections.abc import Sequence

import numpy as np

from scoring import measurements, neighbours
from scoring.assessment import Fault
from scoring.examination import THRESHOLD, Evidence, Examination, Opinion
from scoring.examiner.heads import Heads
from scoring.examiner.lines import RAISED_ROWS, settle
from scoring.examiner.method import Traces
from scoring.examiner.network import OUTLINED
from scoring.examiner.release import examiner_digest
from scoring.findings import OUTLINE_FINDINGS, Finding
from scoring.framing import Frame
from scoring.measurements import Floats, Fovea, Labels
from scoring.quality import Status
from scoring.volume import Spacing, Volume

LINE_SHIFTS = np.array([[0], [-0.5], [-0.5]], np.float32)
"""In standard rows. They put the epithelium's line on its band's brightest row in normal scans."""
OUTLINE_CONFIDENCE = 0.1
"""Once an eye is suspected of a finding, a slice needs only this to have it outlined."""
FOVEA_RADIUS_MM = 0.4
_PARTLY_SHOWN = (Fault.CUT_OFF, Fault.NOT_FLATTENED)


def conclude(
    volume: Volume,
    frame: Frame,
    traces: Traces,
    status: Floats,
    faults: Sequence[Fault | None],
    heads: Heads,
) -> Examination:
    """`status` holds the probability of each `Status` in each of some columns."""
    sound = np.array([fault is None for fault in faults])
    # Where no slice is sound, what can be seen in the rest is still worth naming.
    read = sound if sound.any() else np.array([fault in _PARTLY_SHOWN for fault in faults])
    features = traces.features.numpy()
    if not np.isfinite(features).all():
        raise ArithmeticError("The examiner gave a result that is not a number.")
    gap_mm = neighbours.slice_gap_mm(len(sound), volume.spacing.slice_mm)
    evidence = Evidence(np.where(read[:, None], features, np.nan).astype(np.float16), gap_mm)
    opinion = heads.opinion(evidence)

    columns, row_scale = frame.pixels.shape[2], frame.pixels.shape[1] / frame.size[0]
    lines = settle(traces.lines.numpy() + LINE_SHIFTS, traces.certainty.numpy())
    no_retina = _stretched(status[:, [Status.DISC, Status.NO_SIGNAL]].sum(1), lines.shape[2]) > 0.7
    lines = np.where((no_retina | ~read[:, None])[:, None], np.nan, lines)
    layers = (_stretched(lines, columns) + 0.5) * row_scale - 0.5
    labels = _agreed_outlines(traces.labels.numpy(), layers, opinion, row_scale)

    spacing = volume.spacing
    scaled = Spacing(spacing.row_mm or frame.row_mm, spacing.column_mm, spacing.slice_mm)
    signs = np.where(read[:, None], traces.fovea.numpy(), -10)
    fovea = None if volume.non_macular else _fovea(layers, scaled, signs, bool(opinion.suspected))
    shows_centre = None if len(sound) == 1 else _shows_centre(layers, scaled, signs, fovea)

    layers = frame.restored_lines(layers)
    labels = frame.restored(labels)
    fovea = fovea and (fovea[0], fovea[1] + frame.left)
    slice_lines = volume.localizer.slice_lines if volume.localizer else ()
    return Examination(
        **vars(opinion),
        digest=examiner_digest(),
        evidence=evidence,
        layers=layers,
        labels=labels,
        fovea=fovea,
        shows_centre=shows_centre,
        thickness=measurements.etdrs_thickness(layers, spacing, fovea, volume.eye, slice_lines),
        volumes_nl=measurements.volumes_nl(labels, spacing) if read.mean() >= 0.8 else None,
    )


def _agreed_outlines(labels: Labels, layers: Floats, opinion: Opinion, row_scale: float) -> Labels:
    """Only what the eye is suspected of, so that shadows in a healthy eye are not fluid."""
    shown = {
        finding: (confidences >= OUTLINE_CONFIDENCE) & (confidences.max() >= THRESHOLD)
        for finding, confidences in zip(Finding, opinion.slice_findings.T, strict=True)
    }
    raised = shown[Finding.DRUSEN] | shown[Finding.PIGMENT_EPITHELIAL_DETACHMENT]
    raised |= shown[Finding.SUBRETINAL_MATERIAL]
    for index, outlined in enumerate(labels):
        if outlined.max():
            for outline in OUTLINED:
                if not shown[OUTLINE_FINDINGS[outline]][index]:
                    outlined[outlined == outline.value] = 0
        if raised[index]:
            measurements.outline_under_epithelium(outlined, layers[index], RAISED_ROWS * row_scale)
    return labels


def _fovea(layers: Floats, spacing: Spacing, signs: Floats, diseased: bool) -> Fovea | None:
    """Where the pit and the network's sign agree. Disease may fill the pit, or dent elsewhere."""
    depths = measurements.pit_depths(layers, spacing)
    sign = _stretched(signs, layers.shape[2])
    merit = np.minimum(sign, 2) + 0.1 * sign + depths.clip(-20, 150) / (40 if diseased else 15)
    # A diseased eye is not `low` either way, and its central thickness is wanted most.
    least = (-2 if len(layers) == 1 else -4) if diseased else 1.5
    if merit.max() <= least:
        return None
    # The sign is coarse and reaches past the centre, so take the middle of its peak.
    best = np.unravel_index(merit.argmax(), merit.shape)
    steps = measurements.steps_mm(len(layers), layers.shape[2], spacing)
    places = np.indices(merit.shape, sparse=True)
    away = np.hypot(*((p - at) * mm for p, at, mm in zip(places, best, steps, strict=True)))
    weights = np.exp(2 * (merit - merit.max())) * (away < FOVEA_RADIUS_MM)
    index, column = (round(np.sum(weights * place) / weights.sum()) for place in places)
    return index, column


def _shows_centre(layers: Floats, spacing: Spacing, signs: Floats, fovea: Fovea | None) -> bool:
    # Every slice of a radial scan passes through the fovea, and none lies to one side of it.
    if fovea and spacing.slice_mm is None and (signs.max(1) > 0).mean() > 0.75:
        return measurements.shows_centre(layers[[0] * 3], spacing, (1, fovea[1]))
    return measurements.shows_centre(layers, spacing, fovea)


def _stretched(values: Floats, count: int) -> Floats:
    """Along the last axis."""
    cells = values.shape[-1]
    places = ((np.arange(count) + 0.5) * cells / count - 0.5).clip(0, cells - 1)
    left = places.astype(int).clip(max=cells - 2)
    share = (places - left).astype(np.float32)
    return np.asarray(values[..., left] * (1 - share) + values[..., left + 1] * share, np.float32)
