"""The main menu: tasks in the top bar, and the current task's pages in a row under it."""

from typing import NamedTuple

from django import template
from django.http import HttpRequest

from triage.accounts.permissions import Permission, may

register = template.Library()


class Page(NamedTuple):
    label: str
    route: str
    permission: Permission
    subpages: tuple[str, ...] = ()


class Link(NamedTuple):
    label: str
    route: str
    is_current: bool


PROGRAMME_TABS = ("programme", "workflow", "closed-unread", "reports")
TASKS = {
    "Worklist": [Page("Worklist", "worklist", Permission.READ)],
    "My decisions": [Page("My decisions", "decisions", Permission.READ)],
    "Failsafe": [Page("Failsafe", "failsafe", Permission.READ)],
    "Intake": [
        Page("Uploads", "uploads", Permission.SEE_UPLOADS, ("upload",)),
        Page("Identities", "held", Permission.CORRECT),
        Page("Withdrawn scans", "withdrawn", Permission.CORRECT),
    ],
    "Programme": [Page("Programme", "programmes", Permission.MONITOR, PROGRAMME_TABS)],
    "Scoring": [
        Page("Thresholds", "devices", Permission.MONITOR, ("thresholds", "monitoring")),
        Page("Models", "models", Permission.MONITOR),
    ],
    "Administration": [
        Page("Users", "users", Permission.MANAGE, ("user", "issue-token")),
        Page("Sites", "sites", Permission.MANAGE, ("change-site",)),
        Page("Audit", "audit", Permission.AUDIT, ("erase",)),
        Page("Status", "status", Permission.MONITOR),
    ],
}


@register.simple_tag
def navigation(request: HttpRequest) -> dict[str, list[Link]]:
    """A task in which the user may open only one page is shown as that page."""
    here = request.resolver_match and request.resolver_match.url_name
    menu: dict[str, list[Link]] = {"tasks": [], "pages": []}
    for task, pages in TASKS.items():
        links = [
            Link(page.label, page.route, here in (page.route, *page.subpages))
            for page in pages
            if may(request.user, page.permission)
        ]
        if len(links) > 1:
            is_current = any(link.is_current for link in links)
            menu["pages"] += links if is_current else []
            links = [Link(task, links[0].route, is_current)]
        menu["tasks"] += links
    return menu
