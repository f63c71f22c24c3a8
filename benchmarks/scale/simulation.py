"""Fills a new database with a simulated year: scans, and ten audit entries for each."""

import json
import time

import numpy as np

from benchmarks.scale import eyes
from benchmarks.scale.loading import as_json, digest, indexed_afterwards, insert, moment, staged
from triage import models
from triage.inference import registry
from triage.models import Action, Scan, Site, User, Workflow
from triage.operations import upkeep
from triage.reports import daily_totals
from triage.worklist import streams

SLICES = 25
STEPS = (
    *(Action.UPLOAD, Action.SCAN_IMPORT, Action.SCAN_SCORE, Action.SCAN_RESERVE, Action.SCAN_VIEW),
    *(Action.SCAN_VIEW, Action.REVIEW, Action.PATIENT_VIEW, Action.WORKLIST_VIEW, Action.SIGN_IN),
)
PEOPLE = {
    "programme": ("reader", [eyes.PROGRAMME]),
    "study": ("reader", [eyes.STUDY]),
    "double": ("reader", [eyes.DOUBLE]),
    "national": ("admin", eyes.SITES),
    "local": ("admin", [max(eyes.SITES)]),
}
"""Besides the readers, who work at every site but for the first."""
RECEIVED, DECIDED, VISIT = moment("received"), moment("decided"), "(n + 1) / 2"
IDENTIFIER, NAME, BORN = "'P' || (1000000 + patient)", "name || ', Sim'", "'1950-01-01'"


def populate(count: int, now: float | None = None) -> None:
    with indexed_afterwards():
        model = registry.starter()
        threshold = model.thresholds.get(kind="volume")
        columns = eyes.simulate(count, now or time.time())
        step = (threshold.flagged - threshold.borderline) / (eyes.FLAGGED - eyes.BORDERLINE)
        columns["score"] = threshold.borderline + (columns["score"] - eyes.BORDERLINE) * step
        _sites(model, threshold)
        _people()
        with staged("eyes", columns):
            _scans(threshold)
            _uploads()
            _decisions(threshold, len(columns["n"]))
            _trail(threshold)
    _totals()


def _sites(model: models.ScoringModel, threshold: models.Threshold) -> None:
    for pk, (name, _) in eyes.SITES.items():
        site = Site.objects.create(pk=pk, name=name, is_set_up=True)
        site.activations.create(model=model)
        for device in eyes.DEVICES:
            last = streams.stream_of(Scan(site=site, device=device, slices=SLICES))
    Workflow.objects.create(site_id=eyes.DOUBLE, double_reading=True)
    Workflow.objects.create(site_id=eyes.HIDING, hide_model=True)
    cleared = models.Stream.objects.filter(site=eyes.CLOSING).earliest("pk")
    Workflow.objects.create(
        site_id=eyes.CLOSING,
        closes_low=True,
        closing_since=model.created_at.replace(year=2000, day=1),
        newest_stream_ref=last.pk,
        cleared={cleared.pk: threshold.pk},
    )


def _people() -> None:
    readers = {f"reader-{n}": ("reader", eyes.SITES) for n in range(1, eyes.READERS + 1)}
    readers["reader-1"] = ("reader", [eyes.DOUBLE])
    for pk, (name, (role, sites)) in enumerate((readers | PEOPLE).items(), 1):
        User.objects.create(pk=pk, username=name, role=role).sites.set(list(sites))


def _scans(threshold: models.Threshold) -> None:
    insert(
        models.Patient,
        "eyes GROUP BY patient, site, name ORDER BY min(n)",
        id="patient",
        site_id="site",
        identifier=IDENTIFIER,
        key="'p' || (1000000 + patient)",
        name=NAME,
        birth_date=BORN,
    )
    rng = np.random.default_rng(0)
    insert(
        Scan,
        "eyes",
        **dict.fromkeys(("id", "score_id", "first_score_id"), "n"),
        **dict.fromkeys(("band", "first_band"), "band"),
        **{f"{name}_id": name for name in ("site", "patient", "stream")},
        received_at=RECEIVED,
        acquired_date=f"date({RECEIVED})",
        eye="CASE n % 2 WHEN 1 THEN 'R' ELSE 'L' END",
        stated_identifier=IDENTIFIER,
        stated_name=NAME,
        stated_birth_date=BORN,
        device="device",
        slices=SLICES,
        rows=496,
        columns=512,
        pixels_checksum=digest("n"),
        localizer_checksum=digest("-n"),
        slice_lines=f"'{json.dumps(rng.uniform(0, 768, (SLICES, 4)).round(1).tolist())}'",
        threshold_id=threshold.pk,
        lowest_band="CASE band WHEN 'ungradable' THEN band ELSE 'low' END",
        tier="tier",
        rank="-score",
        read_probability="chance",
        is_open="waits = 1",
        closed_at=f"CASE WHEN waits = 0 THEN {DECIDED} END",
        closed_unread_at=f"CASE WHEN waits = 0 AND reader = 0 THEN {DECIDED} END",
        review_id="CASE WHEN reader > 0 THEN n END",
        second_reading="second",
        second_chance="nullif(second_chance, 0)",
    )
    insert(
        models.Score,
        "eyes",
        id="n",
        scan_id="n",
        created_at=RECEIVED,
        model_id=threshold.model_id,
        value="score",
        burden=0,
        worst_slice=SLICES // 2,
        reason="CASE band WHEN 'ungradable' THEN 'The signal is too weak.' ELSE '' END",
        slice_scores=f"'{rng.uniform(0, threshold.flagged, SLICES).tolist()}'",
        slice_burdens=f"'{[0] * SLICES}'",
        slice_faults=f"'{json.dumps([None] * SLICES)}'",
    )


def _uploads() -> None:
    listed = """'[{"patient_id": "P' || (1000000 + patient) || '"}]'"""
    insert(
        models.Upload,
        "eyes WHERE n % 2 = 1",
        id=VISIT,
        site_id="site",
        received_at=RECEIVED,
        file_name="n || '.zip'",
        checksum=digest("n"),
        size=12_000_000,
        manifest=as_json(f"CASE site WHEN {eyes.STUDY} THEN {listed} ELSE '[]' END"),
        state="'done'",
        needs_attention="n % 20000 = 1",
    )
    insert(
        models.UploadItem,
        "eyes",
        upload_id=VISIT,
        position="1 - n % 2",
        result="'imported'",
        scan_id="n",
        created_at=RECEIVED,
    )


def _decisions(threshold: models.Threshold, count: int) -> None:
    outcomes = (
        "WHEN 10 THEN 'urgent_referral' WHEN 30 THEN 'routine_referral' WHEN 50 THEN 'recall'"
    )
    shared = {
        **dict.fromkeys(("scan_id", "score_id"), "n"),
        "created_at": DECIDED,
        "outcome": f"CASE need {outcomes} ELSE '' END",
        "seconds": "seconds",
        "threshold_id": threshold.pk,
        "band": "band",
        "read_probability": "chance",
    }
    first = {"id": "n", "reader_id": "reader", "decision": "decision"}
    insert(models.Review, "eyes WHERE reader > 0", **first, **shared)
    other = "CASE decision WHEN 'normal' THEN 'abnormal' ELSE 'normal' END"
    insert(
        models.Review,
        "eyes WHERE second IN ('agreed', 'disputed')",
        id=f"n + {count}",
        reader_id=f"reader % {eyes.READERS} + 1",
        stage="'second'",
        decision=f"CASE second WHEN 'agreed' THEN decision ELSE {other} END",
        **shared,
    )
    days = "CASE need WHEN 10 THEN 1 WHEN 30 THEN 14 WHEN 40 THEN 28 ELSE 180 END"
    insert(
        models.FollowUp,
        "eyes WHERE need > 0",
        site_id="site",
        scan_id="n",
        need="need",
        due=f"date({moment(f'decided + {eyes.DAY} * {days}')})",
        acted_at=f"CASE acted WHEN 1 THEN {moment(f'decided + {eyes.DAY}')} END",
        acted_by_id="CASE acted WHEN 1 THEN reader END",
    )


def _trail(threshold: models.Threshold) -> None:
    """Positions are in order, but digests are filler. An unread scan's share is of list views."""
    steps = " UNION ALL ".join(f"SELECT {k} AS k, '{one}' AS step" for k, one in enumerate(STEPS))
    is_named = "(k < 3 OR (k < 8 AND reader > 0))"
    user = f"CASE WHEN reader > 0 THEN reader ELSE n % {eyes.READERS} + 1 END"
    place = f"(n - 1) * {len(STEPS)} + k + 1"
    details = f"""CASE WHEN k IN (2, 6) AND {is_named} THEN '{{"band": "' || band || '", "score": '
        || score || CASE k WHEN 6 THEN ', "decision": "' || decision || '"}}' ELSE '}}' END
        ELSE '{{}}' END"""
    insert(
        models.AuditEntry,
        f"eyes CROSS JOIN ({steps}) AS steps ORDER BY n, k",
        id=place,
        position=place,
        digest=digest(place),
        created_at=moment("received + k / 10.0"),
        site_id="site",
        user_id=f"CASE WHEN k >= 3 THEN {user} END",
        actor=f"CASE WHEN k >= 3 THEN 'reader-' || {user} ELSE '(worker)' END",
        address="CASE WHEN k >= 3 THEN '127.0.0.1' ELSE '' END",
        action=f"CASE WHEN {is_named} OR k = 9 THEN step ELSE '{Action.WORKLIST_VIEW}' END",
        patient_ref=f"CASE WHEN k > 0 AND {is_named} THEN patient END",
        scan_ref=f"CASE WHEN k BETWEEN 1 AND 6 AND {is_named} THEN n END",
        upload_ref=f"CASE WHEN k < 2 THEN {VISIT} END",
        model_digest=f"CASE WHEN k BETWEEN 2 AND 6 THEN '{threshold.model.digest}' ELSE '' END",
        details=as_json(details),
    )


def _totals() -> None:
    """As the worker would have kept them."""
    for stream in models.Stream.objects.select_related("site"):
        dates = [day.date() for day in stream.scans.datetimes("received_at", "day")]
        streams.note_days(stream.site, dates)
    while models.ProgrammeDay.objects.filter(changed_at__isnull=False).exists():
        daily_totals.catch_up()
    upkeep.run()
