"""Signing in by password or OpenID Connect, then by one-time code; and signing out."""

from typing import Any

from allauth.account.stages import LoginStageController
from allauth.account.utils import get_next_redirect_url, perform_login
from allauth.mfa.base.forms import AuthenticateForm
from allauth.mfa.stages import AuthenticateStage
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.conf import settings
from django.contrib.auth import logout
from django.contrib.auth.forms import AuthenticationForm
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from requests import RequestException

from triage import audit
from triage.accounts import login_limits, sessions
from triage.accounts.allauth_adapters import SignInRefused
from triage.accounts.permissions import Permission, requires, user_of
from triage.core.text import storable
from triage.models import Action, User
from triage.worklist import reservations

MISMATCH = "That name and password do not match. Both are case-sensitive."


@requires(Permission.PUBLIC, "GET", "POST")
def by_password(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request)
    form = AuthenticationForm(request, request.POST)
    # As the form will read it, so that another spelling gets no count of its own.
    name = form.fields["username"].to_python(request.POST.get("username")) or ""
    name = name if name == storable(name) else ""
    may_try = login_limits.may_try(request, name)
    if may_try and form.is_valid():
        login_limits.reset(request, name)
        target = get_next_redirect_url(request)
        response: HttpResponse = perform_login(request, form.get_user(), redirect_url=target)
        return response
    # A name that is no user's is not kept: it may be a password typed in the wrong box.
    actor = audit.claimed_actor(request, User.objects.filter(username=name).first())
    audit.record(actor, Action.SIGN_IN_FAILED, step="password" if may_try else "throttled")
    error, status = (MISMATCH, 200) if may_try else (login_limits.ADVICE, 429)
    return _page(request, error, name, status)


@requires(Permission.PUBLIC, "GET", "POST")
def by_code(request: HttpRequest) -> HttpResponse:
    stage = LoginStageController.enter(request, AuthenticateStage.key)
    if not stage:
        return redirect("sign-in")
    user = stage.login.user
    form = AuthenticateForm(user=user, data=request.POST if request.method == "POST" else None)
    if form.is_valid():
        form.save()
        response: HttpResponse = stage.exit()
        return response
    if form.is_bound:
        audit.record(audit.claimed_actor(request, user), Action.SIGN_IN_FAILED, step="code")
    return render(request, "frontend/sign_in_code.html", {"form": form})


@requires(Permission.PUBLIC, "GET")
def by_provider(request: HttpRequest) -> HttpResponse:
    return _with_provider(oidc.login, request)


@requires(Permission.PUBLIC, "GET")
def from_provider(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _with_provider(oidc.callback, request)


@requires(Permission.SIGNED_IN, "POST")
def sign_out(request: HttpRequest) -> HttpResponse:
    reservations.release(user_of(request))
    with transaction.atomic():
        audit.record(audit.actor_of(request), Action.SIGN_OUT)
        logout(request)
    return redirect("sign-in")


@requires(Permission.PUBLIC, "GET", "POST")
def session(request: HttpRequest) -> HttpResponse:
    """How long the sign-in will last. A page posts here when its user does something."""
    if not request.user.is_authenticated:
        return JsonResponse({"seconds_left": 0})
    if request.method == "POST":
        sessions.note_activity(request)
    return JsonResponse({"seconds_left": sessions.seconds_left(request)})


def _with_provider(view: Any, request: HttpRequest) -> HttpResponse:
    try:
        response: HttpResponse = view(request, settings.OIDC_PROVIDER)
    except SignInRefused as refusal:
        return _page(request, str(refusal), status=403)
    except RequestException:
        return _page(request, "The single sign-on provider does not answer.", status=502)
    except KeyError as claim:
        return _page(request, f"The single sign-on provider did not send {claim}.", status=502)
    return response


def _page(request: HttpRequest, error: str = "", name: str = "", status: int = 200) -> HttpResponse:
    context = {
        "error": error,
        "name": name,
        "next": get_next_redirect_url(request) or "",
        "has_provider": bool(settings.SOCIALACCOUNT_PROVIDERS),
    }
    return render(request, "frontend/sign_in.html", context, status=status)
