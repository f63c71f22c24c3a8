"""Adding sites, users and API tokens."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.utils import timezone

from scoring.errors import InputError
from triage import audit
from triage.audit import Actor
from triage.models import Action, ApiToken, Site, User


@transaction.atomic
def add_site(actor: Actor, name: str) -> Site:
    site = Site(name=name.strip())
    _save_valid(site)
    audit.record(actor, Action.SITE_ADD, site=site)
    return site


@transaction.atomic
def add_user(
    actor: Actor, name: str, role: str, sites: Sequence[Site], password: str | None = None
) -> User:
    """Without a password, the user cannot sign in to the pages."""
    user = User(username=name, role=role)
    user.set_password(password)
    _save_valid(user)
    user.sites.set(sites)
    for site in sites:
        audit.record(actor, Action.USER_ADD, site=site, user=user.username, role=role)
    return user


@transaction.atomic
def issue_token(actor: Actor, user: User) -> str:
    """Only a digest is kept, so the token cannot be shown again."""
    token = f"oct_{secrets.token_hex(24)}"
    ApiToken.objects.create(
        user=user, digest=_digest(token), expires_at=timezone.now() + timedelta(365)
    )
    for site in user.sites.all():
        audit.record(actor, Action.TOKEN_ISSUE, site=site, user=user.username)
    return token


def user_with_token(token: str) -> User | None:
    return User.objects.filter(tokens__digest=_digest(token), is_active=True).first()


def choose_site(sites: models.QuerySet[Site], name: str | None) -> Site:
    """The site of that name, or with no name the only one."""
    matches = list(sites.filter(name=name) if name else sites.all())
    if len(matches) != 1:
        names = ", ".join(sites.order_by("name").values_list("name", flat=True))
        raise InputError(f"Name the site, as one of: {names}.")
    return matches[0]


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _save_valid(row: models.Model) -> None:
    try:
        row.full_clean()
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from error
    row.save()
