"""Which model scores a scan, and which threshold bands its score."""

from functools import lru_cache
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import F, Q

from scoring.detectors.manifest import Manifest
from triage.models import Scan, ScanKind, ScoringModel, Threshold

if TYPE_CHECKING:
    from scoring.scorer import Scorer


@lru_cache(maxsize=1)
def active_scorer() -> "Scorer":
    # Imported here so that only workers load torch.
    from scoring.scorer import Scorer

    return Scorer()


@transaction.atomic
def register(manifest: Manifest) -> ScoringModel:
    """The model's row, added with its starting thresholds on first use."""
    cold, hot = manifest.map_scale
    model, is_new = ScoringModel.objects.get_or_create(
        digest=manifest.digest, defaults={"name": manifest.name, "map_cold": cold, "map_hot": hot}
    )
    if is_new:
        for kind, slices in ((ScanKind.BSCAN, 1), (ScanKind.VOLUME, 2)):
            start = manifest.thresholds_for(slices)
            model.thresholds.create(kind=kind, flagged=start.flagged, borderline=start.borderline)
    return model


def threshold_for(scan: Scan, model: ScoringModel) -> Threshold:
    """The newest for the scan's site and device, else for its site, else the starting one."""
    return model.thresholds.filter(
        Q(site=None) | Q(site=scan.site_id),
        Q(device=None) | Q(device=scan.device),
        kind=scan.kind,
    ).order_by(F("site").asc(nulls_last=True), F("device").asc(nulls_last=True), "-pk")[0]
