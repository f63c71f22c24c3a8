"""Carrying a secret over one redirect without storing it.

The session keeps a random pad, and a cookie the secret under that pad. Neither says anything alone.
"""

import secrets

from django.conf import settings
from django.http import HttpRequest, HttpResponseRedirect

NAME = "handover"
SECONDS = 60


def give(request: HttpRequest, redirect: HttpResponseRedirect, secret: str) -> None:
    pad = secrets.token_bytes(len(secret.encode()))
    request.session[f"{NAME} {redirect.url}"] = pad.hex()
    redirect.set_signed_cookie(
        NAME,
        _xor(secret.encode(), pad).hex(),
        salt=pad.hex(),
        max_age=SECONDS,
        path=redirect.url,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )


def take(request: HttpRequest) -> str:
    """The secret that was given for this page, once; after that, nothing."""
    pad = request.session.pop(f"{NAME} {request.path}", "")
    masked = pad and request.get_signed_cookie(NAME, "", salt=pad)
    return _xor(bytes.fromhex(masked), bytes.fromhex(pad)).decode() if masked else ""


def _xor(text: bytes, pad: bytes) -> bytes:
    return bytes(one ^ other for one, other in zip(text, pad, strict=True))
