"""Session expiry, and the check for a required authenticator."""

import time

from django.conf import settings
from django.http import HttpRequest

from triage.models import User

NOTE_EVERY_SECONDS = 20


def seconds_left(request: HttpRequest) -> float:
    now = time.time()
    began = request.session.setdefault("began_at", now)
    active = request.session.setdefault("active_at", now)
    return float(min(began + settings.SESSION_COOKIE_AGE, active + settings.IDLE_SECONDS) - now)


def note_activity(request: HttpRequest) -> None:
    if time.time() - request.session["active_at"] > NOTE_EVERY_SECONDS:
        request.session["active_at"] = time.time()


def start(request: HttpRequest) -> None:
    request.session["began_at"] = request.session["active_at"] = time.time()


def is_page_load(request: HttpRequest) -> bool:
    """Only HTML requests count as activity: scripts poll and prefetch with nobody there."""
    return "text/html" in request.headers.get("Accept", "") and "Sec-Purpose" not in request.headers


def lacks_totp(user: User) -> bool:
    lacking = User.objects.filter(pk=user.pk, sites__requires_totp=True, authenticator=None)
    return lacking.exists()
