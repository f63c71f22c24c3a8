"""An admin's pages for the users of their sites."""

from typing import Any

from allauth.mfa.models import Authenticator
from allauth.mfa.utils import is_mfa_enabled
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.db import transaction
from django.db.models import Exists, OuterRef, Prefetch
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from frontend import handover
from frontend.forms.posting import posted, reported, seen_version
from scoring.errors import InputError
from triage.accounts import permissions, users
from triage.accounts.permissions import Permission, requires, user_of
from triage.audit import Actor, actor_of
from triage.core import versions
from triage.models import Role, Site, User

ELSEWHERE = "This user also belongs to a site of which you are not an admin."


@requires(Permission.MANAGE, "GET", "POST")
def show(request: HttpRequest) -> HttpResponse:
    admin = user_of(request)
    if request.method == "POST":
        with reported(request, "The user was added."), transaction.atomic():
            fields = _posted_user(request, name=forms.CharField(max_length=150))
            name, password = fields["name"], fields["password"]
            password = users.validated_password(password, name) if password else None
            actor = actor_of(request)
            user = users.add_user(actor, name, fields["role"], fields["sites"], password)
            users.set_sso_id(actor, user, fields["sso_id"])
            return redirect("user", user.pk)
    people = permissions.colleagues(admin).order_by("-is_active", "username")
    people = people.annotate(has_totp=Exists(Authenticator.objects.filter(user=OuterRef("pk"))))
    own_sites = Site.objects.filter(pk__in=permissions.site_ids(admin)).order_by("name")
    context = {
        "people": people.prefetch_related(Prefetch("sites", own_sites)),
        "entered": request.POST,
        "chosen_sites": request.POST.getlist("sites"),
    }
    return render(request, "frontend/users.html", {**_choices(admin), **context})


@requires(Permission.MANAGE, "GET", "POST")
def show_one(request: HttpRequest, user_id: int) -> HttpResponse:
    user = _colleague(request, user_id)
    if request.method != "POST":
        return _page(request, user, secret=handover.take(request))
    with reported(request, "Saved.", keeps_edits=True) as outcome, transaction.atomic():
        actor, fields = _manager(request, user), _posted_user(request)
        edits = {"role": fields["role"], "sites": sorted(site.pk for site in fields["sites"])}
        if "sso_id" in request.POST:
            edits["sso_id"] = fields["sso_id"]
        user = _as_seen(request, user, None if fields["password"] else edits)
        users.change_user(actor, user, role=fields["role"], sites=fields["sites"])
        if "sso_id" in edits:
            users.set_sso_id(actor, user, fields["sso_id"])
        if fields["password"]:
            if user == actor.user:
                raise InputError("Change your own password on your account page.")
            users.set_password(actor, user, fields["password"])
        if user == actor.user:
            update_session_auth_hash(request, user)
    if stale := outcome.stale:
        if fields["password"]:
            messages.warning(request, "Type the new password again.")
        form = _form(stale.merged(edits), stale.present)
        return _page(request, _colleague(request, user_id), **form)
    return redirect("user", user_id)


@requires(Permission.MANAGE, "POST")
def set_active(request: HttpRequest, user_id: int) -> HttpResponse:
    user, active = _colleague(request, user_id), request.POST.get("active") == "yes"
    done = "Reactivated." if active else "Deactivated. Their sessions and tokens have ended."
    with reported(request, done), transaction.atomic():
        actor = _manager(request, user)
        users.set_active(actor, _as_seen(request, user, {"active": active}), active)
    return redirect("user", user_id)


@requires(Permission.MANAGE, "POST")
def remove_from_sites(request: HttpRequest, user_id: int) -> HttpResponse:
    user = _colleague(request, user_id)
    with reported(request, "The user no longer belongs to your sites."), transaction.atomic():
        user = _as_seen(request, user)
        others = user.sites.exclude(pk__in=permissions.site_ids(user_of(request)))
        users.change_user(actor_of(request), user, role=user.role, sites=list(others))
    return redirect("users")


@requires(Permission.MANAGE, "POST")
def remove_totp(request: HttpRequest, user_id: int) -> HttpResponse:
    user = _colleague(request, user_id)
    with reported(request, "The authenticator was removed."), transaction.atomic():
        users.remove_totp(_manager(request, user), _as_seen(request, user))
    return redirect("user", user_id)


@requires(Permission.MANAGE, "POST")
def issue_token(request: HttpRequest, user_id: int) -> HttpResponse:
    user, page = _colleague(request, user_id), HttpResponseRedirect(reverse("user", args=[user_id]))
    done = "The token was made. Copy it now: it cannot be shown again."
    with reported(request, done, keeps_edits=True) as outcome:
        fields = posted(request, name=forms.CharField(max_length=100), days=forms.IntegerField())
        actor, version = _manager(request, user), seen_version(request)
        handover.give(request, page, users.issue_token(actor, user, **fields, version=version))
    return _page(request, user, token_fields=fields) if outcome.stale else page


@requires(Permission.MANAGE, "POST")
def revoke_token(request: HttpRequest, user_id: int, token_id: int) -> HttpResponse:
    user = _colleague(request, user_id)
    with reported(request, "The token was revoked."):
        actor = _manager(request, user)
        users.revoke_token(actor, get_object_or_404(user.tokens, pk=token_id))
    return redirect("user", user_id)


def _colleague(request: HttpRequest, user_id: int) -> User:
    return get_object_or_404(permissions.colleagues(user_of(request)), pk=user_id)


def _manager(request: HttpRequest, user: User) -> Actor:
    if not permissions.may_manage(user_of(request), user):
        raise InputError(ELSEWHERE)
    return actor_of(request)


def _as_seen(request: HttpRequest, user: User, wanted: versions.Settings | None = None) -> User:
    """Lock the user, and refuse the change if the account has changed since the page loaded."""
    user = users.lock_user(user)
    versions.check(seen_version(request), users.user_settings(user), wanted)
    return user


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


def _form(entered: versions.Settings, present: versions.Settings) -> dict[str, Any]:
    return {
        "entered": {name: entered[name] for name in ("role", "sso_id")},
        "chosen_sites": [str(pk) for pk in entered["sites"]],
        "version": versions.of(present),
    }


def _page(request: HttpRequest, user: User, **more: object) -> HttpResponse:
    admin, present = user_of(request), users.user_settings(user)
    context = {
        "person": user,
        "may_manage": permissions.may_manage(admin, user),
        "has_totp": is_mfa_enabled(user),
        "tokens_version": versions.of(users.token_settings(user)),
        "tokens": user.tokens.order_by("-pk"),
        "most_days": users.TOKEN_DAYS,
        **_form(present, present),
    }
    return render(request, "frontend/user.html", _choices(admin) | context | more)
