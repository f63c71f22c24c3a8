"""Where each page's Help link leads."""

from django import template

register = template.Library()

MANUAL_URL = "/manual/"
HELP_BY_ROUTE = {
    "worklist": "reading/worklist/",
    "scan": "reading/viewer/",
    "patient": "reading/viewer/#comparing",
    "decisions": "reading/viewer/#deciding",
    "failsafe": "reading/follow-up/#failsafe",
    "result": "reading/follow-up/#the-result-for-one-eye",
    "uploads": "programme/intake/",
    "upload": "programme/intake/#what-became-of-an-upload",
    "held": "programme/patients/#held-identities",
    "corrections": "programme/patients/#correcting-a-scan",
    "withdrawn": "programme/patients/#withdrawing-a-scan",
    "erase": "programme/patients/#erasing-a-patient",
    "workflow": "programme/workflow/",
    "closed-unread": "programme/workflow/#closing-low-scans-unread",
    "programme": "programme/reports/#the-dashboard",
    "reports": "programme/reports/#reports",
    "devices": "programme/thresholds/",
    "thresholds": "programme/thresholds/#calibrating",
    "monitoring": "programme/thresholds/#monitoring",
    "models": "programme/learning/",
    "users": "programme/users/",
    "user": "programme/users/#users-and-tokens",
    "sites": "programme/users/#roles-and-sites",
    "sign-in": "programme/users/#signing-in",
    "account": "programme/users/#signing-in",
    "totp": "programme/users/#authenticators",
    "mfa_authenticate": "programme/users/#authenticators",
    "audit": "programme/audit/",
    "status": "operating/status/",
}


@register.simple_tag
def manual_url(page: str) -> str:
    return MANUAL_URL + page


@register.simple_tag
def help_url(route: str) -> str:
    """An error page has no route of its own, and gets the manual's front page."""
    return manual_url(HELP_BY_ROUTE.get(route, ""))
