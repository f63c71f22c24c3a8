"""An admin's pages for the users of their sites."""

from typing import Any

from allauth.mfa.models import Authenticator
from allauth.mfa.utils import is_mfa_enabled
from django import forms
from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.db import transaction
from django.db.models import Exists, OuterRef, Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from frontend.views.actions import posted, reported
from scoring.errors import InputError
from triage import access, accounts
from triage.access import Permission, requires, user_of
from triage.audit import Actor, actor_of
from triage.models import Role, Site, User

ELSEWHERE = "This user also belongs to a site of which you are not an admin."


@requires(Permission.MANAGE)
@require_http_methods(["GET", "HEAD", "POST"])
def show(request: HttpRequest) -> HttpResponse:
    admin = user_of(request)
    if request.method == "POST":
        with reported(request, "The user was added."), transaction.atomic():
            fields = _posted_user(request, name=forms.CharField(max_length=150))
            name, password = fields["name"], fields["password"]
            password = accounts.vetted(password, name) if password else None
            actor = actor_of(request)
            user = accounts.add_user(actor, name, fields["role"], fields["sites"], password)
            accounts.set_sso_id(actor, user, fields["sso_id"])
            return redirect("user", user.pk)
    people = access.colleagues(admin).order_by("-is_active", "username")
    people = people.annotate(has_totp=Exists(Authenticator.objects.filter(user=OuterRef("pk"))))
    own_sites = Site.objects.filter(pk__in=access.site_ids(admin)).order_by("name")
    context = {
        "people": people.prefetch_related(Prefetch("sites", own_sites)),
        "entered": request.POST,
        "chosen_sites": request.POST.getlist("sites"),
    }
    return render(request, "frontend/users.html", {**_choices(admin), **context})


@requires(Permission.MANAGE)
@require_http_methods(["GET", "HEAD", "POST"])
def show_one(request: HttpRequest, user_id: int) -> HttpResponse:
    user = _colleague(request, user_id)
    if request.method != "POST":
        return _page(request, user)
    with reported(request, "Saved."), transaction.atomic():
        actor, fields = _manager(request, user), _posted_user(request)
        accounts.change_user(actor, user, role=fields["role"], sites=fields["sites"])
        if "sso_id" in request.POST:
            accounts.set_sso_id(actor, user, fields["sso_id"])
        if fields["password"]:
            if user == actor.user:
                raise InputError("Change your own password on your account page.")
            accounts.set_password(actor, user, fields["password"])
        if user == actor.user:
            update_session_auth_hash(request, user)
    return redirect("user", user_id)


@requires(Permission.MANAGE)
@require_POST
def set_active(request: HttpRequest, user_id: int) -> HttpResponse:
    user, active = _colleague(request, user_id), request.POST.get("active") == "yes"
    done = "Reactivated." if active else "Deactivated. Their sessions and tokens have ended."
    with reported(request, done):
        accounts.set_active(_manager(request, user), user, active)
    return redirect("user", user_id)


@requires(Permission.MANAGE)
@require_POST
def remove_from_sites(request: HttpRequest, user_id: int) -> HttpResponse:
    user = _colleague(request, user_id)
    with reported(request, "The user no longer belongs to your sites."):
        others = user.sites.exclude(pk__in=access.site_ids(user_of(request)))
        accounts.change_user(actor_of(request), user, role=user.role, sites=list(others))
    return redirect("users")


@requires(Permission.MANAGE)
@require_POST
def remove_totp(request: HttpRequest, user_id: int) -> HttpResponse:
    user = _colleague(request, user_id)
    with reported(request, "The authenticator was removed."):
        accounts.remove_totp(_manager(request, user), user)
    return redirect("user", user_id)


@requires(Permission.MANAGE)
@require_POST
def issue_token(request: HttpRequest, user_id: int) -> HttpResponse:
    user, secret = _colleague(request, user_id), ""
    with reported(request, "The token was made. Copy it now: it cannot be shown again."):
        fields = posted(request, name=forms.CharField(max_length=100), days=forms.IntegerField())
        secret = accounts.issue_token(_manager(request, user), user, **fields)
    # No redirect, which would have to store the secret somewhere.
    return _page(request, user, secret)


@requires(Permission.MANAGE)
@require_POST
def revoke_token(request: HttpRequest, user_id: int, token_id: int) -> HttpResponse:
    user = _colleague(request, user_id)
    with reported(request, "The token was revoked."):
        actor = _manager(request, user)
        accounts.revoke_token(actor, get_object_or_404(user.tokens, pk=token_id))
    return redirect("user", user_id)


def _colleague(request: HttpRequest, user_id: int) -> User:
    return get_object_or_404(access.colleagues(user_of(request)), pk=user_id)


def _manager(request: HttpRequest, user: User) -> Actor:
    if not access.may_manage(user_of(request), user):
        raise InputError(ELSEWHERE)
    return actor_of(request)


def _posted_user(request: HttpRequest, **more: forms.Field) -> dict[str, Any]:
    return posted(
        request,
        **more,
        role=forms.ChoiceField(choices=Role.choices),
        sites=forms.ModelMultipleChoiceField(user_of(request).sites.all()),
        password=forms.CharField(required=False, strip=False),
        sso_id=forms.CharField(required=False, max_length=191),
    )


def _choices(admin: User) -> dict[str, Any]:
    return {
        "roles": Role.choices,
        "sites": admin.sites.order_by("name"),
        "has_provider": bool(settings.SOCIALACCOUNT_PROVIDERS),
    }


def _page(request: HttpRequest, user: User, secret: str = "") -> HttpResponse:
    admin = user_of(request)
    context = {
        "person": user,
        "may_manage": access.may_manage(admin, user),
        "entered": {"role": user.role, "sso_id": accounts.sso_id(user)},
        "chosen_sites": [str(pk) for pk in access.site_ids(user)],
        "has_totp": is_mfa_enabled(user),
        "tokens": user.tokens.order_by("-pk"),
        "most_days": accounts.TOKEN_DAYS,
        "secret": secret,
    }
    return render(request, "frontend/user.html", {**_choices(admin), **context})
