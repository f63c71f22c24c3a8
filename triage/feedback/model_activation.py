"""A site's models: learning a new one, and choosing which scores its scans."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q
from django.shortcuts import get_object_or_404

from triage import audit
from triage.audit import Actor
from triage.core import queue, versions
from triage.core.locks import lock_site
from triage.errors import Conflict
from triage.feedback import drift, learning
from triage.inference import registry
from triage.models import Action, LearningRun, RunState, ScoringModel, SecondReading, Site, User
from triage.models.learning import UNFINISHED
from triage.worklist import auto_close, policy, ranking, rebanding

RUNS_SHOWN = 10


@dataclass(frozen=True)
class Overview:
    site: Site
    active: ScoringModel
    offered: list[ScoringModel]
    used_before: set[int]
    runs: list[LearningRun]
    rescoring: int
    awaiting_second_reading: int

    @property
    def version(self) -> str:
        return versions.of(_choice(self.active))

    @property
    def is_learning(self) -> bool:
        return any(not run.is_finished for run in self.runs)


def overview(site: Site) -> Overview:
    learning.fail_abandoned()
    active = registry.active_model(site.pk)
    runs = site.runs.select_related("candidate", "compared_with", "started_by").order_by("-pk")
    limit = ranking.COUNT_LIMIT
    return Overview(
        site=site,
        active=active,
        offered=offered(site, active),
        used_before=set(site.activations.values_list("model", flat=True)),
        runs=list(runs[:RUNS_SHOWN]),
        rescoring=site.scans.filter(is_outdated=True)[:limit].count(),
        awaiting_second_reading=site.scans.filter(
            second_reading=SecondReading.WANTED, is_open=False
        )[:limit].count(),
    )


def offered(site: Site, active: ScoringModel) -> list[ScoringModel]:
    """Candidates no worse than the active model, those used here before, and the release's own."""
    passed = site.runs.filter(is_no_worse=True, compared_with=active).values("candidate")
    allowed = Q(pk__in=passed) | Q(pk__in=site.activations.values("model"))
    models = ScoringModel.objects.filter(allowed | Q(pk=registry.starter().pk))
    return list(models.exclude(pk=active.pk).order_by("-pk"))


@transaction.atomic
def start_learning(admin: User, actor: Actor, site: Site, effort: float = 1) -> LearningRun:
    learning.fail_abandoned()
    lock_site(site.pk)
    if site.runs.filter(state__in=UNFINISHED).exists():
        raise Conflict("This site is learning already.")
    run = site.runs.create(started_by=admin, effort=effort)
    audit.record(actor, Action.LEARNING_START, site=site, run=run.pk)
    transaction.on_commit(lambda: queue.send(queue.LEARN))
    return run


def cancel(actor: Actor, site: Site, run_id: int) -> LearningRun:
    run = get_object_or_404(site.runs, pk=run_id)
    if not learning.end(actor, run, RunState.CANCELLED):
        raise Conflict("That run has ended already.")
    return run


@transaction.atomic
def activate(actor: Actor, site: Site, digest: str, version: str | None = None) -> ScoringModel:
    """An open scan keeps its score and that model's threshold until it is scored again."""
    lock_site(site.pk)
    active = registry.active_model(site.pk)
    versions.check(version, _choice(active))
    model = next((one for one in offered(site, active) if one.digest == digest), None)
    if model is None:
        raise Conflict("That model is active already, or is not on offer at this site.")
    site.activations.create(model=model, activated_by=actor.user)
    scored = site.scans.filter(is_open=True, threshold__isnull=False)
    current = Q(threshold__in=list(model.thresholds.values_list("pk", flat=True)))
    rescoring = scored.exclude(current).count()
    rebanding.begin(site.streams.all())
    # Drift was found in another model's scores.
    for stream in site.streams.exclude(drift=""):
        drift.check(stream)
    audit.record(
        actor,
        Action.MODEL_ACTIVATE,
        site=site,
        model=model,
        replaces=active.digest,
        rescoring=rescoring,
    )
    auto_close.suspend_if_changed(policy.of(site.pk))
    queue.wake()
    return model


def _choice(active: ScoringModel) -> versions.Settings:
    return {"active_model": active.digest}
