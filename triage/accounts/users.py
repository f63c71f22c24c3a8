"""Sites, users and API tokens. Every change is audited at each site that it touches."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, models, transaction
from django.db.models import F, Max
from django.utils import timezone

from scoring.errors import InputError
from triage import audit
from triage.audit import Actor
from triage.core import versions
from triage.core.locks import lock_site
from triage.models import Action, ApiToken, Site, User

TOKEN_DAYS = 365
"""The longest that a token may last."""


@transaction.atomic
def add_site(actor: Actor, name: str) -> Site:
    """Whoever adds a site becomes its first admin."""
    site = Site(name=name.strip())
    _save_valid(site)
    audit.record(actor, Action.SITE_ADD, site=site, name=site.name)
    if actor.user:
        site.users.add(actor.user)
        audit.record(actor, Action.USER_CHANGE, site=site, user=actor.user.username, member=True)
    return site


def site_settings(site: Site) -> dict[str, Any]:
    return {"name": site.name, "requires_totp": site.requires_totp}


@transaction.atomic
def change_site(
    actor: Actor, site: Site, *, name: str, requires_totp: bool, version: str | None = None
) -> None:
    site, name = lock_site(site.pk), name.strip()
    versions.check(version, site_settings(site), {"name": name, "requires_totp": requires_totp})
    if (site.name, site.requires_totp) != (name, requires_totp):
        site.name, site.requires_totp = name, requires_totp
        _save_valid(site)
        audit.record(actor, Action.SITE_CHANGE, site=site, name=name, requires_totp=requires_totp)


@transaction.atomic
def add_user(
    actor: Actor, name: str, role: str, sites: Sequence[Site], password: str | None = None
) -> User:
    """Without a password, the user has only tokens and single sign-on."""
    user = User(username=name, role=role)
    user.set_password(password)
    _save_valid(user)
    user.sites.set(sites)
    _record(actor, Action.USER_ADD, user, role=role)
    return user


def user_settings(user: User) -> dict[str, Any]:
    authenticators = Authenticator.objects.filter(user=user).values_list("pk", flat=True)
    return {
        "role": user.role,
        "sites": sorted(user.sites.values_list("pk", flat=True)),
        "sso_id": sso_id(user),
        "password": user.password,
        "active": user.is_active,
        "authenticator": sorted(authenticators),
    }


def token_settings(user: User) -> dict[str, Any]:
    return user.tokens.aggregate(tokens=Max("pk"))


@transaction.atomic
def change_user(actor: Actor, user: User, *, role: str, sites: Sequence[Site]) -> None:
    user = lock_user(user)
    before = set(user.sites.all())
    if (role, set(sites)) != (user.role, before):
        _refuse_own_account(actor, user)
    if not sites:
        raise InputError("A user needs a site. To take all access away, deactivate them.")
    user.sites.set(sites)
    for site in before ^ set(sites):
        member = site in sites
        audit.record(actor, Action.USER_CHANGE, site=site, user=user.username, member=member)
    if role != user.role:
        _record(actor, Action.USER_CHANGE, user, from_role=user.role, role=role)
        user.role = role
        _save_valid(user)


@transaction.atomic
def set_active(actor: Actor, user: User, active: bool) -> None:
    """Sessions and tokens end for good: reactivating the user brings none back."""
    _refuse_own_account(actor, user)
    if User.objects.filter(pk=user.pk, is_active=not active).update(is_active=active):
        end_sessions(user)
        user.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
        _record(actor, Action.USER_CHANGE, user, active=active)


def validated_password(password: str, name: str) -> str:
    try:
        validate_password(password, User(username=name))
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from error
    return password


@transaction.atomic
def set_password(actor: Actor, user: User, password: str) -> None:
    """This ends the user's sessions."""
    user.set_password(validated_password(password, user.username))
    user.save(update_fields=["password"])
    _record(actor, Action.USER_PASSWORD, user)


@transaction.atomic
def remove_totp(actor: Actor, user: User) -> None:
    if Authenticator.objects.filter(user=user).delete()[0]:
        end_sessions(user)
        _record(actor, Action.TOTP_REMOVE, user)


def sso_id(user: User) -> str:
    accounts = SocialAccount.objects.filter(user=user, provider=settings.OIDC_PROVIDER)
    return accounts.values_list("uid", flat=True).first() or ""


@transaction.atomic
def set_sso_id(actor: Actor, user: User, uid: str) -> None:
    """Link the user to an OpenID Connect account, or unlink them if `uid` is empty."""
    if uid == sso_id(user):
        return
    if SocialAccount.objects.filter(user=user).delete()[0]:
        end_sessions(user)
    if uid:
        try:
            SocialAccount.objects.create(user=user, provider=settings.OIDC_PROVIDER, uid=uid)
        except IntegrityError as error:
            raise InputError("That single sign-on id is not available.") from error
    _record(actor, Action.USER_CHANGE, user, sso_id=uid)


def end_sessions(user: User) -> None:
    User.objects.filter(pk=user.pk).update(session_epoch=F("session_epoch") + 1)
    user.refresh_from_db()


@transaction.atomic
def issue_token(
    actor: Actor, user: User, name: str = "", days: int = TOKEN_DAYS, version: str | None = None
) -> str:
    """Only a digest is kept, so the token cannot be shown again."""
    if not 1 <= days <= TOKEN_DAYS:
        raise InputError(f"A token lasts from 1 to {TOKEN_DAYS} days.")
    if not lock_user(user).is_active:
        raise InputError("A deactivated user cannot have a token.")
    versions.check(version, token_settings(user))
    secret = f"oct_{secrets.token_hex(24)}"
    expires_at = timezone.now() + timedelta(days)
    token = user.tokens.create(name=name, digest=_digest(secret), expires_at=expires_at)
    _record(actor, Action.TOKEN_ISSUE, user, token=token.pk, days=days)
    return secret


@transaction.atomic
def revoke_token(actor: Actor, token: ApiToken) -> None:
    if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        _record(actor, Action.TOKEN_REVOKE, token.user, token=token.pk)


def find_token(secret: str) -> ApiToken | None:
    return ApiToken.objects.select_related("user").filter(digest=_digest(secret)).first()


def user_named(name: str) -> User:
    if user := User.objects.filter(username=name).first():
        return user
    raise InputError(f"There is no user named {name}.")


def choose_site(sites: models.QuerySet[Site], name: str | None) -> Site:
    """The site of that name, or with no name the only one."""
    matches = list(sites.filter(name=name) if name else sites.all())
    if len(matches) != 1:
        names = ", ".join(sites.order_by("name").values_list("name", flat=True))
        raise InputError(f"Name the site, as one of: {names}.")
    return matches[0]


def _record(actor: Actor, action: Action, user: User, **details: str | int) -> None:
    for site in user.sites.all():
        audit.record(actor, action, site=site, user=user.username, **details)  # type: ignore[arg-type]


def _refuse_own_account(actor: Actor, user: User) -> None:
    """So that no site is left without an admin."""
    if actor.user == user:
        raise InputError("Only another admin can change your role or sites, or deactivate you.")


def lock_user(user: User) -> User:
    """Reload the user, and lock the row until the transaction ends."""
    return User.objects.select_for_update(no_key=True).get(pk=user.pk)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _save_valid(row: models.Model) -> None:
    try:
        row.full_clean()
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from error
    row.save()
