"""Which model scores a scan, and which threshold bands its score."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import Q

from scoring.detectors.manifest import STARTER, Manifest
from scoring.examiner.release import examiner_digest
from triage import audit
from triage.core.locks import lock_site
from triage.models import (
    Action,
    Activation,
    RefittedHeads,
    Scan,
    ScanKind,
    ScoringModel,
    Stream,
    Threshold,
)
from triage.storage import bundles


def chosen_model(site_id: int) -> ScoringModel | None:
    newest = Activation.objects.filter(site=site_id).select_related("model").order_by("pk").last()
    return newest.model if newest else None


def active_model(site_id: int) -> ScoringModel:
    """A new site gets this release's starter, and keeps it and its thresholds on upgrade."""
    if model := chosen_model(site_id):
        return model
    first = starter()
    with transaction.atomic():
        site = lock_site(site_id)
        if model := chosen_model(site_id):
            return model
        site.activations.create(model=first)
        audit.record(audit.WORKER, Action.MODEL_ACTIVATE, site=site, model=first)
    return first


def heads_for(site_id: int, model: ScoringModel) -> RefittedHeads | None:
    """None stands for the examiner's own."""
    suited = RefittedHeads.objects.filter(site=site_id, model=model, examiner=examiner_digest())
    return suited.order_by("pk").last()


def starter() -> ScoringModel:
    """The model that comes with this release."""
    return register(bundles.keep(STARTER))


def register(manifest: Manifest) -> ScoringModel:
    """The model's row, added with its starting thresholds on first use."""
    if known := ScoringModel.objects.filter(digest=manifest.digest).first():
        return known
    cold, hot = manifest.map_scale
    with transaction.atomic():
        model, is_new = ScoringModel.objects.get_or_create(
            digest=manifest.digest,
            defaults={"name": manifest.name, "map_cold": cold, "map_hot": hot},
        )
        if is_new:
            for kind, slices in ((ScanKind.BSCAN, 1), (ScanKind.VOLUME, 2)):
                start = manifest.thresholds_for(slices)
                model.thresholds.create(
                    kind=kind, flagged=start.flagged, borderline=start.borderline
                )
    return model


def threshold_for(scans: Scan | Stream, model: ScoringModel) -> Threshold:
    return applying(scans, model.thresholds.filter(Q(site=None) | Q(site=scans.site_id)))


def threshold_in_force(stream: Stream) -> Threshold:
    return threshold_for(stream, active_model(stream.site_id))


def thresholds_in_force(streams: Sequence[Stream]) -> list[Threshold]:
    """In two queries, however many sites and devices there are."""
    sites = {stream.site_id for stream in streams}
    chosen = dict(
        Activation.objects.filter(site__in=sites).order_by("pk").values_list("site", "model")
    )
    models = {site: chosen.get(site) or active_model(site).pk for site in sites}
    known = defaultdict(list)
    for one in Threshold.objects.filter(
        Q(site=None) | Q(site__in=sites), model__in=models.values()
    ):
        known[one.model_id, one.site_id].append(one)
    return [
        applying(one, known[models[one.site_id], None] + known[models[one.site_id], one.site_id])
        for one in streams
    ]


def applying(scans: Scan | Stream, thresholds: Iterable[Threshold]) -> Threshold:
    """The newest for their site and device, else for their site, else the starting one."""
    matching = (
        one for one in thresholds if one.kind == scans.kind and one.device in (None, scans.device)
    )
    return max(matching, key=lambda one: (one.site_id is not None, one.device is not None, one.pk))
