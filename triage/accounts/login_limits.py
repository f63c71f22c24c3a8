"""Rate limits on wrong passwords.

Attempts are counted by user name, not by address, which a clinic may share. A browser that has
signed in as that user has a separate count, so that a stranger cannot lock the user out.
"""

import secrets

from allauth.core import ratelimit
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac

COOKIE = "known_browser"
COOKIE_SECONDS = 365 * 24 * 3600
NAMES_KEPT = 50
ADVICE = "Too many failed tries. Wait five minutes, then try again."


def may_try(request: HttpRequest, name: str) -> bool:
    """Counts the attempt before the password is checked, so parallel ones cannot exceed it."""
    return bool(ratelimit.consume(request, action="login_failed", key=_key(request, name)))


def reset(request: HttpRequest, name: str) -> None:
    ratelimit.clear(request, action="login_failed", key=_key(request, name))


def remember_browser(request: HttpRequest, response: HttpResponse, name: str) -> None:
    browser, *signatures = request.COOKIES.get(COOKIE, "").split(".")
    browser = browser or secrets.token_hex(8)
    signatures = [*dict.fromkeys([_signature(browser, name), *signatures])][:NAMES_KEPT]
    response.set_cookie(
        COOKIE,
        ".".join([browser, *signatures]),
        max_age=COOKIE_SECONDS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def _key(request: HttpRequest, name: str) -> str:
    browser, *signatures = request.COOKIES.get(COOKIE, "").split(".")
    return f"password:{browser if _signature(browser, name) in signatures else ''}.{name}"


def _signature(browser: str, name: str) -> str:
    return salted_hmac(COOKIE, f"{browser}.{name}", algorithm="sha256").hexdigest()[:24]
