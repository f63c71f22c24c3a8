"""Changing a site's workflow settings."""

from typing import Any
from zoneinfo import available_timezones

from django.db import transaction

from scoring.errors import InputError
from triage import audit
from triage.audit import Actor
from triage.core import versions
from triage.core.locks import lock_scan, lock_site
from triage.grading import consensus
from triage.models import Action, Site, Tier, Workflow
from triage.worklist import policy, streams

DEADLINES = ("urgent_hours", "flagged_hours", "borderline_hours", "low_hours")
SETTINGS = (
    *("double_reading", "normal_sample_percent", "hide_model", "low_sample_percent"),
    *DEADLINES,
    *("urgent_referral_days", "routine_referral_days", "repeat_scan_days", "recall_days"),
)


def settings_of(workflow: Workflow) -> dict[str, Any]:
    chosen = {name: getattr(workflow, name) for name in SETTINGS}
    return chosen | {"time_zone": workflow.site.zone.key}


def closing_of(workflow: Workflow) -> dict[str, Any]:
    state = (workflow.closes_low, str(workflow.closing_since))
    return {"closing_low_scans": state, "suspension": workflow.suspension}


@transaction.atomic
def change(actor: Actor, site: Site, version: str | None = None, **settings: Any) -> Workflow:
    site = lock_site(site.pk)
    workflow = policy.of(site.pk)
    workflow.site = site
    versions.check(version, settings_of(workflow), settings)
    time_zone = settings.pop("time_zone", None)
    changed = {name: value for name, value in settings.items() if getattr(workflow, name) != value}
    vars(workflow).update(changed)
    if "urgent_hours" not in changed and workflow.urgent_hours > workflow.flagged_hours:
        workflow.urgent_hours = changed["urgent_hours"] = workflow.flagged_hours
    hours = [getattr(workflow, name) for name in DEADLINES]
    if hours != sorted(hours):
        raise InputError("Deadlines must not shorten from urgent to flagged to borderline to low.")
    if workflow.urgent_referral_days > workflow.routine_referral_days:
        raise InputError("An urgent referral must not be due later than a routine one.")
    workflow.save()
    if time_zone is not None and time_zone != site.zone.key:
        if time_zone not in available_timezones():
            raise InputError("That is not a time zone. Give a name such as Europe/London.")
        site.time_zone = changed["time_zone"] = time_zone
        site.save(update_fields=["time_zone"])
    if changed.get("double_reading") is False:
        # Or they would wait for ever at a site with one reader.
        for pk in site.scans.filter(is_open=True, tier=Tier.SECOND).values_list("pk", flat=True):
            consensus.settle(lock_scan(pk))
    if changed.keys() & {"time_zone", *DEADLINES}:
        streams.note_all_days(site)
    if changed:
        audit.record(actor, Action.WORKFLOW_CHANGE, site=site, **changed)
    return workflow
