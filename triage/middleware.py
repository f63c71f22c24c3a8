"""Middleware: security headers, request limits, sessions, permissions, errors and logging."""

import logging
import secrets
import time
from collections.abc import Callable
from http import HTTPMethod

from django.conf import settings
from django.contrib.auth import logout
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest, PermissionDenied, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.shortcuts import redirect, render
from django.urls import is_valid_path, reverse
from django.utils.deprecation import MiddlewareMixin
from rest_framework.views import APIView

from scoring.errors import InputError
from triage import audit
from triage.accounts import permissions, sessions
from triage.config import logs
from triage.core import metrics
from triage.models import Action, User
from triage.patients import erasure_races

Handler = Callable[[HttpRequest], HttpResponse]

# Plotly styles its charts inline; scripts come only from our own files.
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
FORM_BYTES = 1024**2
OPEN_WITHOUT_TOTP = ("totp", "session", "sign-out", "health")
DJANGO_4XX = (Http404, PermissionDenied, BadRequest, SuspiciousOperation, MultiPartParserError)
PROBES = ("/healthz", "/readyz", "/metrics")

logger = logging.getLogger(__name__)


class ProtectResponses(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        response.setdefault("Cache-Control", "private, no-store")
        return response


class RefuseUnknownRoutes(MiddlewareMixin):
    """Django would redirect a POST that lacks its last slash, and clients follow that with a GET,
    so an upload would be dropped with a 200."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        path = request.path_info
        if not path.startswith("/api/") or is_valid_path(path):
            return None
        if not is_valid_path(f"{path}/"):
            return JsonResponse({"detail": "There is no such route."}, status=404)
        if request.method in ("GET", "HEAD"):
            return None
        return JsonResponse({"detail": "This route's address ends in a slash."}, status=404)


class LimitRequestSize(MiddlewareMixin):
    """Refuse an oversized body before any of it is written to disk."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        length = request.META.get("CONTENT_LENGTH") or "0"
        limit = settings.MAX_UPLOAD_BYTES if request.path == reverse("api:uploads") else 0
        if length.isdecimal() and int(length) > limit + FORM_BYTES:
            megabytes = max(limit, FORM_BYTES) // 1024**2
            detail = f"The request is larger than the limit of {megabytes} MB."
            return JsonResponse({"detail": detail}, status=413)
        return None


class GuardSessions(MiddlewareMixin):
    """For pages and API alike. A request with only a token has no user yet, and passes."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        user = request.user
        if not isinstance(user, User):
            return None
        if sessions.seconds_left(request) <= 0:
            audit.record(audit.actor_of(request), Action.SIGN_OUT, timed_out=True)
            logout(request)
            return None
        if sessions.is_page_load(request):
            sessions.note_activity(request)
        if sessions.lacks_totp(user) and request.path not in map(reverse, OPEN_WITHOUT_TOTP):
            if request.path.startswith("/api/"):
                return JsonResponse({"detail": "Set up your authenticator first."}, status=403)
            return redirect("totp")
        return None


class DenyByDefault(MiddlewareMixin):
    """A page opens only to those that its `permissions.requires` names."""

    def process_view(self, request: HttpRequest, view: object, *_: object) -> HttpResponse | None:
        # The API knows its user only later, and makes the same check in DeclaredPermission.
        if issubclass(getattr(view, "cls", object), APIView):
            return None
        if permissions.may_call(request.user, view):
            return None
        if request.user.is_authenticated:
            raise PermissionDenied
        return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")


class ExplainFailures(MiddlewareMixin):
    """Turns bad input, and a race with an erasure, into a 4xx response."""

    def process_request(self, request: HttpRequest) -> None:
        erasure_races.note_start(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, InputError):
            return render(request, "400.html", {"cause": error}, status=400)
        return None if isinstance(error, DJANGO_4XX) else erasure_races.conflict(request, error)


def observe_requests(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        began, request_id = time.monotonic(), secrets.token_hex(8)
        if request.path in PROBES:
            # Load balancers and Prometheus call a host by whatever address they found it at.
            request.META["HTTP_HOST"] = "localhost"
        with logs.adding(request_id=request_id):
            response = get_response(request)
            _log_request(request, response.status_code, time.monotonic() - began)
        response["X-Request-ID"] = request_id
        return response

    return middleware


def _log_request(request: HttpRequest, status: int, seconds: float) -> None:
    """Logs the route's name, since the URL may hold patient data."""
    route = request.resolver_match.view_name if request.resolver_match else "other"
    if request.path in PROBES:
        level = logging.DEBUG
    else:
        level = logging.ERROR if status >= 500 else logging.INFO
        metrics.REQUESTS.observe(seconds, route)
        metrics.RESPONSES.count(route, f"{status // 100}xx")
    method = request.method if request.method in HTTPMethod.__members__ else "other"
    fields = {"route": route, "method": method, "status": status}
    logger.log(level, "Answered.", extra=fields | {"duration_ms": round(seconds * 1000, 1)})
