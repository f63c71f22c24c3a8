"""From a stored scan to a score, its maps, an examination and a place in the worklist."""

import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
from django.db import transaction

from scoring.assessment import Assessment
from scoring.volume import Eye, Localizer, Volume
from triage import audit, storage
from triage.audit import WORKER
from triage.core import jobs
from triage.core.locks import lock_scan, lock_site
from triage.inference import model_loading, registry
from triage.models import Action, Examination, Job, Priority, Scan, Score, ScoringModel
from triage.models.scores import FAULT_SENTENCES
from triage.storage import bundles, deletion
from triage.worklist import auto_close, transitions
from triage.worklist.examinations import Examining

if TYPE_CHECKING:
    from scoring import examination as found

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
    examining = Examining(site_id, model, scans.values())

    def results_of(scan: Scan) -> tuple[Score | None, Examination]:
        if scan.pk in scored:
            return None, examining.examination_of(scan, lambda: examine(scan, model))
        score, assessment = _score(scan, model)
        result = assessment.examination or examine(scan, model)
        return score, examining.examination_of(scan, lambda: result)

    # One scan's files are read and written while another is in the model.
    with deletion.deriving(scans.values()), ThreadPoolExecutor(2) as pool:
        each = pool.map if len(scans) > 1 else map
        results = list(each(results_of, scans.values()))
    new = [score for score, _ in results if score]
    for score in new:
        score.is_catch_up = score.scan.score_id is not None
    with transaction.atomic():
        lock_site(site_id)
        ours = {job.scan_id for job in jobs.finish_all(group)}
        Score.objects.bulk_create(
            [one for one in new if one.scan_id in ours], ignore_conflicts=True
        )
        scores = list(stored.filter(scan__in=ours))
        examinations = [one for _, one in results if one.scan_id in ours]
        Examination.objects.bulk_create([one for one in examinations if not one.pk])
        for score, scan in zip(scores, place(site_id, scores, examinations), strict=True):
            audit.record(
                WORKER,
                Action.SCAN_SCORE,
                scan=scan,
                score=score.value,
                band=scan.band,
                urgent=scan.is_urgent,
            )


def place(
    site_id: int, scores: list[Score], examinations: Iterable[Examination] = ()
) -> list[Scan]:
    """Band and rank one site's scans by these results. Call in a transaction."""
    site = lock_site(site_id)
    locked = Scan.objects.select_for_update(no_key=True).in_bulk([one.scan_id for one in scores])
    scans = [locked[score.scan_id] for score in scores]
    arrivals = [scan for scan in scans if scan.first_score_id is None]
    transitions.scored(site, zip(scans, scores, strict=True), examinations)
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
        return _score(scan, model)[0]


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
    """What a model may use of a scan, which leaves out who it is of and the fundus image."""
    date, time = scan.acquired_date, scan.acquired_time
    lines = tuple(map(tuple, scan.slice_lines))
    return Volume(
        pixels=storage.load_stack(storage.pixels_name(scan.pixels_checksum)),
        spacing=scan.spacing,
        eye=EYES.get(scan.eye),
        acquired_at=datetime.combine(date, time) if date and time else None,
        device=scan.device or None,
        localizer=Localizer(np.zeros((0, 0), np.uint8), lines) if lines else None,
        non_macular=scan.non_macular,
    )


def examine(scan: Scan, model: ScoringModel) -> "found.Examination":
    """Without scoring it."""
    return bundles.scorer(model.digest).examine(load_volume(scan))


def _score(scan: Scan, model: ScoringModel) -> tuple[Score, Assessment]:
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
    return score, assessment
