"""A new model's thresholds and heat scale, from healthy scans that it was not fitted on."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from scoring.assessment import Thresholds
from scoring.detectors.manifest import Manifest
from scoring.errors import InputError
from scoring.scorer import Scorer
from scoring.volume import Spacing, Volume

MIN_SLICES = 8


def with_starting_thresholds(scorer: Scorer, healthy: Iterable[Volume]) -> Manifest:
    slices: list[float] = []
    eyes: list[float] = []
    peaks: list[float] = []
    single: list[float] = []
    for volume in healthy:
        # Scored as if sparse: with no help from neighbours, thinning out cannot raise an eye.
        sparse = Spacing(volume.spacing.row_mm, volume.spacing.column_mm, slice_mm=1.0)
        assessment = scorer.assess(replace(volume, spacing=sparse))
        if assessment.reason is None and assessment.maps is not None:
            slices += assessment.slice_scores
            peaks.append(float(assessment.maps.max()))
            (single if len(volume.pixels) == 1 else eyes).append(assessment.score)
    if len(slices) < MIN_SLICES:
        raise InputError(
            f"Thresholds need {MIN_SLICES} gradable normal B-scans that were kept out of fitting, "
            f"and there are {len(slices)}. Give more scans."
        )

    # Nothing past the 90th percentile is used: a few in a hundred "normal" scans show a lesion.
    median, upper = np.quantile(single if len(single) >= MIN_SLICES else slices, [0.5, 0.9])
    margin = (upper - median) / 2
    bscan = Thresholds(flagged=float(upper + margin), borderline=float(upper))
    # A volume's score is the worst of many slices.
    worst_eye = np.quantile(eyes, 0.9, method="higher") if eyes else upper
    borderline = max(upper + margin / 2, worst_eye + margin)
    volume_thresholds = Thresholds(float(borderline + margin), float(borderline))
    usual_peak, cold = np.quantile(peaks, [0.5, 0.9])
    return replace(
        scorer.manifest,
        bscan_thresholds=bscan,
        volume_thresholds=volume_thresholds,
        map_scale=(float(cold), float(cold + max(2.5 * (cold - usual_peak), cold / 2))),
        provenance=scorer.manifest.provenance
        | {"thresholds": {"normal_bscans": len(single), "healthy_eyes": len(eyes)}},
    )
