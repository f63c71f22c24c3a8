"""The viewer: one page, which then loads each further scan as JSON."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from frontend import viewer_data
from frontend.forms.definitions import OverruleForm
from frontend.forms.posting import reported, valid
from frontend.views.images import is_prefetch
from scoring import findings
from triage import audit
from triage.accounts import permissions
from triage.accounts.permissions import Permission, requires, user_of
from triage.grading import reviews
from triage.grading.edits import measurements_for
from triage.models import Action, Finding, Scan
from triage.models.marks import FormerFinding
from triage.storage import images
from triage.worklist.visibility import visibility_for

# Named in the page, so that the browser asks for all at once rather than import by import.
MODULES = (
    *("compare", "controls", "decision", "draft", "edits", "enface", "gestures", "grid", "guard"),
    *("history", "keys", "lines", "marks", "measuring", "overlays", "pane", "pixels", "profile"),
    *("queue", "requests", "shapes", "stack", "state", "view"),
)
MARKED_FINDINGS = (*map(Finding, findings.Finding), Finding.ARTEFACT, Finding.OTHER)


@requires(Permission.READ, "GET")
def show(request: HttpRequest, scan_id: int) -> HttpResponse:
    context = {
        "case": viewer_data.describe(request, _viewed(request, scan_id)),
        "session": _session(request),
        "findings": [(one.value, one.label) for one in MARKED_FINDINGS],
        "former_findings": dict(FormerFinding.choices),
        "heat_colours": images.legend_colours(images.HEAT_STOPS),
        "thickness_colours": images.legend_colours(images.THICKNESS_STOPS),
        "thickness_scale": images.THICKNESS_SCALE_UM,
        "palettes": {"heat": list(images.PALETTE), "thickness": list(images.THICKNESS_PALETTE)},
        "modules": [f"frontend/viewer/{name}.js" for name in MODULES],
    }
    return render(request, "frontend/scan.html", context)


@requires(Permission.READ, "GET")
def case(request: HttpRequest, scan_id: int) -> HttpResponse:
    scan = _scan(request, scan_id)
    if not is_prefetch(request, scan):
        audit.record(audit.actor_of(request), Action.SCAN_VIEW, scan=scan)
    return JsonResponse(viewer_data.describe(request, scan))


@requires(Permission.READ, "POST")
def viewed(request: HttpRequest, scan_id: int) -> HttpResponse:
    """A prefetched scan is now on the screen."""
    scan = _viewed(request, scan_id)
    seen = visibility_for(user_of(request), scan)
    found = measurements_for(user_of(request), scan, seen)
    return JsonResponse(viewer_data.version_stamp(scan, seen, found))


@requires(Permission.ARBITRATE, "POST")
def overrule(request: HttpRequest, scan_id: int) -> HttpResponse:
    scan = _scan(request, scan_id)
    with reported(request, "The decision was overruled."):
        fields = valid(OverruleForm(request.POST))
        reviews.decide(user_of(request), audit.actor_of(request), scan.pk, overrule=True, **fields)
    return redirect("scan", scan.pk)


@requires(Permission.READ, "GET")
def session(request: HttpRequest) -> HttpResponse:
    """Tells a page that was signed out who is signed in now."""
    return JsonResponse(_session(request))


def _session(request: HttpRequest) -> dict[str, object]:
    return {"reader": request.user.pk, "csrf": get_token(request), "url": reverse("reader-session")}


def _viewed(request: HttpRequest, scan_id: int) -> Scan:
    return reviews.view(user_of(request), audit.actor_of(request), scan_id)


def _scan(request: HttpRequest, scan_id: int) -> Scan:
    scans = permissions.scans(user_of(request))
    return get_object_or_404(scans.select_related("patient", "site", "score__model"), pk=scan_id)
