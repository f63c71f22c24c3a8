"""The learning worker: from a site's decisions to a candidate model and its comparison."""

import logging
import tempfile
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction

from scoring.assessment import Concern
from scoring.errors import InputError
from scoring.examiner.release import examiner_digest
from scoring.volume import Volume
from triage import audit
from triage.audit import WORKER, Actor
from triage.core import leases
from triage.errors import cause_of
from triage.feedback import model_comparison, proposals, training_data
from triage.feedback.model_comparison import HeadErrors, Performance
from triage.feedback.splits import Case
from triage.feedback.training_data import TrainingData
from triage.grading import marks
from triage.inference import registry
from triage.models import (
    Action,
    LearningRun,
    RunState,
    Scan,
    Score,
    ScoringModel,
    Stream,
)
from triage.models.learning import UNFINISHED
from triage.storage import bundles
from triage.worklist import scoring

if TYPE_CHECKING:
    from scoring.examiner.heads import Graded, Heads

REPORT_EVERY_SECONDS = 0.5

logger = logging.getLogger(__name__)


class Stopped(Exception):
    """The run was cancelled, or its lease expired."""


def run_next() -> LearningRun | None:
    waiting = LearningRun.objects.filter(state=RunState.WAITING).order_by("pk")
    if not (run := leases.claim(waiting, state=RunState.RUNNING)):
        return None
    try:
        with leases.renewing(run):
            _learn(run)
    except Stopped:
        pass
    except Exception as error:
        cause = cause_of(error)
        if isinstance(error, InputError):
            logger.warning("%s: %s", run, cause)
        else:
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger.error("%s: %s\n%s", run, cause, frames)
        end(WORKER, run, RunState.FAILED, message=f"{cause[:1].upper()}{cause[1:]}.")
    return run


@transaction.atomic
def end(actor: Actor, run: LearningRun, state: RunState, **result: object) -> bool:
    """False if it had ended already."""
    if not LearningRun.objects.filter(pk=run.pk, state__in=UNFINISHED).update(
        state=state, **result
    ):
        return False
    run.refresh_from_db()
    audit.record(
        actor, Action.LEARNING_END, site=run.site, model=run.candidate, run=run.pk, state=state
    )
    return True


def fail_abandoned() -> None:
    for run in leases.due(LearningRun.objects.filter(state=RunState.RUNNING)):
        end(WORKER, run, RunState.FAILED, message="The worker stopped. Start learning again.")


def _learn(run: LearningRun) -> None:
    # Imported here so that the web server starts without SciPy.
    from triage.feedback import head_learning

    _stage(run, "Choosing scans", 1)
    data = training_data.gather(run.site)
    candidate = _fit(run, data)
    _calibrate(run, candidate, data.calibration)
    active = registry.active_model(run.site_id)
    taught = _scans_as_stage(run, "Learning findings", data.healthy + data.confirmed)
    heads = head_learning.learn(list(map(head_learning.graded, taught)))
    tested = list(map(head_learning.graded, _scans_as_stage(run, "Examining", data.test)))
    former = head_learning.in_use(run.site_id, active)
    before = _test(run, active, former, data.test, tested)
    after = _test(run, candidate, heads, data.test, tested)
    is_no_worse, message = model_comparison.verdict(before, after)
    with transaction.atomic():
        is_done = end(
            WORKER,
            run,
            RunState.DONE,
            message=message,
            compared_with=active,
            is_no_worse=is_no_worse,
            report=model_comparison.report(before, after) | {"scans": data.counts()},
        )
        # Two runs can fit the same model, so heads that failed must never be stored with it.
        if is_done and is_no_worse:
            run.heads.create(
                site=run.site, model=candidate, examiner=examiner_digest(), weights=heads.to_bytes()
            )


def _fit(run: LearningRun, data: TrainingData) -> ScoringModel:
    """Always from the starter, so that a decision that was amended leaves no trace."""
    # Imported here so that only the learning worker loads torch.
    from scoring.training.site_learning import Confirmed, learn

    def volumes(cases: list[Case]) -> Iterator[Volume]:
        return map(scoring.load_volume, _scans(cases))

    confirmed = (
        Confirmed(scoring.load_volume(scan), marks.diseased_slices(scan.review_id))
        for scan in _scans(data.confirmed)
    )
    with tempfile.TemporaryDirectory(dir=settings.HOME / "tmp") as folder:
        destination = Path(folder, f"learned-{run.pk}")
        learn(
            volumes(data.healthy),
            confirmed,
            volumes(data.held_out),
            destination,
            start_from=bundles.path(registry.starter().digest),
            effort=run.effort,
            stage=lambda name, steps: _stage(run, name, steps),
        )
        candidate = registry.register(bundles.keep(destination))
    LearningRun.objects.filter(pk=run.pk).update(candidate=candidate)
    return candidate


def _calibrate(run: LearningRun, candidate: ScoringModel, cases: list[Case]) -> None:
    """A stream with too few calibration patients keeps the candidate's starting thresholds."""
    by_stream: dict[Stream | None, dict[Case, float]] = defaultdict(dict)
    for case, score in zip(
        cases, _scores(run, "Setting thresholds", candidate, cases), strict=True
    ):
        if not score.reason:
            by_stream[score.scan.stream][case] = score.value
    for stream in filter(None, by_stream):
        scores = by_stream[stream]
        targets = proposals.Targets.of_threshold(registry.threshold_in_force(stream))
        starting = registry.threshold_for(stream, candidate)
        proposal = proposals.draft(stream, starting, targets, list(scores), list(scores.values()))
        if proposal.borderline is not None:
            proposals.as_threshold(proposals.save(WORKER, proposal)).save()


def _test(
    run: LearningRun, model: ScoringModel, heads: "Heads", cases: list[Case], graded: list["Graded"]
) -> Performance:
    scores = _scores(run, f"Testing {model.name}", model, cases)
    opinions = [heads.opinion(one.evidence) for one in graded]
    bands = [
        registry.threshold_for(one.scan, model).cutoffs.band(
            one.value,
            gradable=not one.reason,
            concerns=[Concern.SUSPECTED] if said.suspected or said.urgent else [],
        )
        for one, said in zip(scores, opinions, strict=True)
    ]
    errors = HeadErrors.of(cases, [one.urgent for one in graded], opinions)
    return replace(Performance.of(cases, [score.value for score in scores], bands), heads=errors)


def _scores(run: LearningRun, stage: str, model: ScoringModel, cases: list[Case]) -> list[Score]:
    """The scores are stored for later proposals, and change no scan's band."""
    scores = (scoring.score_by(model, scan) for scan in _scans_as_stage(run, stage, cases))
    return [score if score.pk else scoring.keep(score) for score in scores]


def _scans_as_stage(run: LearningRun, stage: str, cases: list[Case]) -> Iterator[Scan]:
    advance = _stage(run, stage, len(cases))
    for scan in _scans(cases):
        yield scan
        advance()


def _scans(cases: list[Case]) -> Iterator[Scan]:
    return (Scan.objects.select_related("stream").get(pk=case.scan) for case in cases)


def _stage(run: LearningRun, name: str, steps: int) -> Callable[[], None]:
    """Reporting progress is also how a run hears that it was cancelled."""
    step, reported = -1, -float("inf")

    def advance() -> None:
        nonlocal step, reported
        step += 1
        if time.monotonic() - reported > REPORT_EVERY_SECONDS:
            reported = time.monotonic()
            running = leases.held(run).filter(state=RunState.RUNNING)
            if not running.update(stage=name, step=step, steps=steps):
                raise Stopped

    advance()
    return advance
