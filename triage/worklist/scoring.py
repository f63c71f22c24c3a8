"""From a stored scan to a score, its maps and a place in the worklist."""

import math
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial

from django.db import transaction

from scoring.volume import Eye, Spacing, Volume
from triage import audit, storage
from triage.audit import WORKER
from triage.core import jobs
from triage.core.locks import lock_scan, lock_site
from triage.inference import model_loading, registry
from triage.models import Action, Job, Priority, Scan, Score, ScoringModel
from triage.models.scores import FAULT_SENTENCES
from triage.storage import bundles, deletion
from triage.worklist import auto_close, transitions

EYES: dict[str, Eye] = {"R": "R", "L": "L"}
RESCORED_AT_ONCE = 2
FAULT_CODES = {sentence: code for code, sentence in FAULT_SENTENCES.items()}


def assess(*group: Job) -> None:
    """The jobs' scans are all of one site."""
    scans = {job.pk: job.scan for job in group if job.scan}
    site_id = next(iter(scans.values())).site_id
    model = registry.active_model(site_id)
    stored = model.scores.filter(scan__in=scans.values())
    scored = set(stored.values_list("scan", flat=True))
    model_loading.load(model, site_id, *group)
    # One scan's files are read and written while another is in the model.
    unscored = [scan for scan in scans.values() if scan.pk not in scored]
    with deletion.deriving(unscored), ThreadPoolExecutor(2) as pool:
        each = pool.map if len(unscored) > 1 else map
        new = list(each(partial(_score, model=model), unscored))
    for score in new:
        score.is_catch_up = score.scan.score_id is not None
    with transaction.atomic():
        lock_site(site_id)
        ours = {job.scan_id for job in jobs.finish_all(group)}
        Score.objects.bulk_create(
            [one for one in new if one.scan_id in ours], ignore_conflicts=True
        )
        scores = list(stored.filter(scan__in=ours))
        for score, scan in zip(scores, place(site_id, scores), strict=True):
            audit.record(WORKER, Action.SCAN_SCORE, scan=scan, score=score.value, band=scan.band)


def place(site_id: int, scores: list[Score]) -> list[Scan]:
    """Band and rank one site's scans by these scores. Call in a transaction."""
    site = lock_site(site_id)
    locked = Scan.objects.select_for_update(no_key=True).in_bulk([one.scan_id for one in scores])
    scans = [locked[score.scan_id] for score in scores]
    arrivals = [scan for scan in scans if scan.first_score_id is None]
    transitions.scored(site, zip(scans, scores, strict=True))
    auto_close.close_unsampled(site_id, arrivals)
    return scans


def queue_rescoring() -> bool:
    """A few outdated scans, in reading order. An idle worker calls this, so new scans go first."""
    outdated = Scan.objects.filter(is_outdated=True, job=None).order_by("site", "tier", "rank")
    outdated = outdated.exclude(site__in=model_loading.sites_without_model())
    first = outdated.values_list("pk", flat=True)[:RESCORED_AT_ONCE]
    queued = [Job(scan_id=pk, priority=Priority.BULK) for pk in first]
    return bool(Job.objects.bulk_create(queued, ignore_conflicts=True))


def score_by(model: ScoringModel, scan: Scan) -> Score:
    """The stored score, or else a new one that is not yet saved."""
    if stored := scan.scores.filter(model=model).first():
        return stored
    with deletion.deriving([scan]):
        return _score(scan, model)


def keep(score: Score) -> Score:
    """A learning run and a worker may score one scan at once. The first score stored is kept."""
    Score.objects.bulk_create([score], ignore_conflicts=True)
    return score.scan.scores.get(model=score.model)


def fail(scan: Scan, cause: str) -> Scan:
    scan = lock_scan(scan.pk)
    transitions.failed(scan, f"Scoring failed: {cause}.")
    audit.record(WORKER, Action.SCAN_FAIL, scan=scan)
    return scan


def load_volume(scan: Scan) -> Volume:
    """What a model may use of a scan, which leaves out who it is of."""
    date, time = scan.acquired_date, scan.acquired_time
    return Volume(
        pixels=storage.load_stack(storage.pixels_name(scan.pixels_checksum)),
        spacing=Spacing(scan.row_mm, scan.column_mm, scan.slice_mm),
        eye=EYES.get(scan.eye),
        acquired_at=datetime.combine(date, time) if date and time else None,
        device=scan.device or None,
        non_macular=scan.non_macular,
    )


def _score(scan: Scan, model: ScoringModel) -> Score:
    """Runs outside any transaction. The maps are on disk before a row can point to them."""
    assessment = bundles.scorer(model.digest).assess(load_volume(scan))
    if assessment.maps is None or not math.isfinite(assessment.score):
        raise ArithmeticError("The model gave no usable result.")
    score = Score(
        scan=scan,
        model=model,
        value=assessment.score,
        burden=assessment.burden,
        worst_slice=assessment.worst_slice,
        reason=scan.interruption or assessment.reason or "",
        slice_scores=assessment.slice_scores,
        slice_burdens=assessment.slice_burdens,
        slice_faults=[fault and FAULT_CODES[fault] for fault in assessment.slice_faults],
    )
    storage.save_maps(score, assessment.maps)
    return score
