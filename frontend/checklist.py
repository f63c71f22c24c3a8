"""The set-up checklist that a new site's admins see on the worklist."""

from typing import NamedTuple

from django.urls import reverse

from triage.accounts.permissions import Permission, may
from triage.models import Action, AuditEntry, Role, Site, User, Workflow
from triage.operations.installation import DEFAULT_SITE


class Step(NamedTuple):
    label: str
    is_done: bool
    url: str
    """Empty for a step that is done on the command line."""
    manual_page: str


class Checklist(NamedTuple):
    site: Site
    steps: list[Step]


def for_user(user: User) -> Checklist | None:
    """For one unfinished site. Once none is left, this needs only the user's prefetched sites."""
    unfinished = [site for site in user.sites.all() if not site.is_set_up]
    if not unfinished or not may(user, Permission.MANAGE):
        return None
    site = min(unfinished, key=lambda site: site.pk)
    steps = _steps(site)
    if all(step.is_done for step in steps):
        Site.objects.filter(pk=site.pk).update(is_set_up=True)
        return None
    return Checklist(site, steps)


def _steps(site: Site) -> list[Step]:
    is_named = site.name != DEFAULT_SITE
    # Saving the workflow page makes this row, even if no setting changes.
    is_reviewed = Workflow.objects.filter(site=site).exists()
    has_readers = site.users.filter(is_active=True, role__in=(Role.READER, Role.SENIOR)).exists()
    is_backed_up = AuditEntry.objects.filter(action__in=(Action.BACKUP, Action.RESTORE)).exists()
    workflow = reverse("workflow", args=[site.pk])
    return [
        Step("Name the site", is_named, reverse("sites"), "programme/users/#roles-and-sites"),
        Step("Save its workflow and time zone", is_reviewed, workflow, "programme/workflow/"),
        Step("Add a reader", has_readers, reverse("users"), "programme/users/#users-and-tokens"),
        Step("Send a first scan", site.scans.exists(), reverse("uploads"), "programme/intake/"),
        Step("Take a backup", is_backed_up, "", "operating/backup/"),
    ]
