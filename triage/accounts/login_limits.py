"""Limits on wrong passwords.

They count by name, so that one person's slips never stop a colleague. A browser that has signed in
under a name has a count of its own, so that a stranger cannot lock that user out either.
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
    """Counts before the password is checked, so that simultaneous tries gain nothing."""
    return bool(ratelimit.consume(request, action="login_failed", key=_key(request, name)))


def reset(request: HttpRequest, name: str) -> None:
    ratelimit.clear(request, action="login_failed", key=_key(request, name))


def remember_browser(request: HttpRequest, response: HttpResponse, name: str) -> None:
    browser, *proofs = request.COOKIES.get(COOKIE, "").split(".")
    browser = browser or secrets.token_hex(8)
    proofs = [*dict.fromkeys([_proof(browser, name), *proofs])][:NAMES_KEPT]
    response.set_cookie(
        COOKIE,
        ".".join([browser, *proofs]),
        max_age=COOKIE_SECONDS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def _key(request: HttpRequest, name: str) -> str:
    browser, *proofs = request.COOKIES.get(COOKIE, "").split(".")
    return f"password:{browser if _proof(browser, name) in proofs else ''}.{name}"


def _proof(browser: str, name: str) -> str:
    return salted_hmac(COOKIE, f"{browser}.{name}", algorithm="sha256").hexdigest()[:24]
