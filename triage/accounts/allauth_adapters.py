"""Adapters that customise django-allauth."""

from base64 import urlsafe_b64encode
from typing import Any, NoReturn

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from cryptography.fernet import Fernet, InvalidToken
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.crypto import salted_hmac

from scoring.errors import InputError
from triage import audit
from triage.accounts import login_limits, sessions
from triage.models import Action


class SignInRefused(Exception):
    """Its message is shown on the sign-in page."""


class Accounts(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_login_stages(self) -> list[str]:
        return ["allauth.mfa.stages.AuthenticateStage"]

    @transaction.atomic
    def login(self, request: HttpRequest, user: Any) -> None:
        super().login(request, user)
        sessions.start(request)
        audit.record(audit.actor_of(request), Action.SIGN_IN)

    def post_login(self, request: HttpRequest, user: Any, **options: Any) -> HttpResponse:
        response = redirect(options["redirect_url"] or "home")
        login_limits.remember_browser(request, response, user.username)
        return response


class OneTimeCodes(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return _cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return _cipher().decrypt(encrypted_text).decode()
        except InvalidToken as error:
            raise InputError(
                "The server's secret key has changed since you set up your authenticator. "
                "Ask an admin to remove the authenticator, then set it up again."
            ) from error


class SingleSignOn(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """Accept only a provider's account that an admin has linked to an active user."""
        user: Any = sociallogin.user if sociallogin.is_existing else None
        uid = sociallogin.account.uid
        is_unverified = any(one.email == uid and not one.verified for one in _emails(sociallogin))
        if is_unverified:
            _refuse(request, user, "The provider has not verified your email address.")
        if not (user and user.is_active and sociallogin.state.get("process") == "login"):
            advice = f"Ask an admin, and give them your single sign-on id: {uid}"
            _refuse(request, user, f"You have no active account here. {advice}")

    def on_authentication_error(self, request: HttpRequest, *_: Any, **__: Any) -> None:
        _refuse(request, None, "Single sign-on did not finish. Try again.")


def _emails(sociallogin: SocialLogin) -> list[Any]:
    provider: Any = sociallogin.provider
    return list(provider.extract_email_addresses(sociallogin.account.extra_data))


def _refuse(request: HttpRequest, user: Any, message: str) -> NoReturn:
    audit.record(audit.claimed_actor(request, user), Action.SIGN_IN_FAILED, step="single sign-on")
    raise SignInRefused(message)


def _cipher() -> Fernet:
    """Stored secrets depend on how this key is derived."""
    key = salted_hmac("oct-triage.totp", "key", algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(key))
