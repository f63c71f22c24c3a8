"""What each role may do, and the querysets that limit a user to their own sites' data."""

from collections.abc import Callable
from enum import StrEnum, auto
from typing import TypeVar

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet, prefetch_related_objects
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_http_methods

from triage.models import AuditEntry, Patient, Review, Role, Scan, Site, Stream, Upload, User

View = TypeVar("View", bound=Callable[..., object])


class Permission(StrEnum):
    PUBLIC = auto()
    SIGNED_IN = auto()
    READ = auto()
    UPLOAD = auto()
    SEE_UPLOADS = auto()
    CORRECT = auto()
    AUDIT = auto()
    ARBITRATE = auto()
    MONITOR = auto()
    TUNE = auto()
    MANAGE = auto()


ROLES_WITH = {
    Permission.SIGNED_IN: set(Role),
    Permission.READ: {Role.READER, Role.SENIOR, Role.ADMIN},
    Permission.UPLOAD: {Role.UPLOADER, Role.SENIOR, Role.ADMIN},
    Permission.SEE_UPLOADS: {Role.UPLOADER, Role.READER, Role.SENIOR, Role.ADMIN},
    Permission.ARBITRATE: {Role.SENIOR, Role.ADMIN},
    Permission.MONITOR: {Role.SENIOR, Role.AUDITOR, Role.ADMIN},
    Permission.MANAGE: {Role.ADMIN},
    Permission.TUNE: {Role.ADMIN},
    Permission.CORRECT: {Role.SENIOR, Role.ADMIN},
    Permission.AUDIT: {Role.AUDITOR, Role.ADMIN},
}


def requires(permission: Permission, *methods: str) -> Callable[[View], View]:
    """Declare the permission that a page or API method needs. Without one, nobody may call it.

    A page also names its HTTP methods, and answers 405 to the rest. GET includes HEAD.
    """
    allowed = sorted([*methods, "HEAD"] if "GET" in methods else methods)

    def declare(view: View) -> View:
        if allowed:
            view = require_http_methods(allowed)(view)
        vars(view)["required_permission"] = permission
        return view

    return declare


def may(user: User | AnonymousUser, permission: Permission) -> bool:
    if permission is Permission.PUBLIC:
        return True
    return isinstance(user, User) and user.is_active and user.role in ROLES_WITH[permission]


def may_call(user: User | AnonymousUser, view: object) -> bool:
    permission = getattr(view, "required_permission", None)
    return permission is not None and may(user, permission)


def user_of(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def site_ids(user: User) -> list[int]:
    return [site.pk for site in user.sites.all()]


def with_sites(user: User) -> User:
    """Prefetch the user's sites, for a request that reads them often and changes none."""
    prefetch_related_objects([user], "sites")
    return user


def scans(user: User) -> QuerySet[Scan]:
    return Scan.objects.filter(site__in=site_ids(user))


def streams(user: User) -> QuerySet[Stream]:
    own = Stream.objects.filter(site__in=site_ids(user))
    return own.select_related("site").order_by("site__name", "pk")


def patients(user: User) -> QuerySet[Patient]:
    return Patient.objects.filter(site__in=site_ids(user))


def own_reviews(user: User) -> QuerySet[Review]:
    return user.reviews.filter(Exists(scans(user).filter(pk=OuterRef("scan"))))


def uploads(user: User) -> QuerySet[Upload]:
    return Upload.objects.filter(site__in=site_ids(user))


def colleagues(user: User) -> QuerySet[User]:
    return User.objects.filter(sites__in=site_ids(user)).distinct()


def may_manage(admin: User, user: User) -> bool:
    """Setting a user's password or token gives access to all of that user's sites."""
    return set(site_ids(user)) <= set(site_ids(admin))


def audit_entries(user: User) -> QuerySet[AuditEntry]:
    """Entries of the user's sites, and those with no site or user, such as unknown sign-ins."""
    return AuditEntry.objects.filter(Q(site__in=site_ids(user)) | Q(site=None, user=None))


def site_of(request: HttpRequest, site_id: int) -> Site:
    """This and the lookups below answer 404 for whatever is outside the user's sites."""
    return get_object_or_404(user_of(request).sites, pk=site_id)


def stream_of(request: HttpRequest, stream_id: int) -> Stream:
    return get_object_or_404(streams(user_of(request)), pk=stream_id)


def scan_of(request: HttpRequest, scan_id: int) -> Scan:
    return get_object_or_404(scans(user_of(request)), pk=scan_id)


def patient_of(request: HttpRequest, record_id: int) -> Patient:
    return get_object_or_404(patients(user_of(request)), pk=record_id)


def upload_of(request: HttpRequest, upload_id: int) -> Upload:
    return get_object_or_404(uploads(user_of(request)), pk=upload_id)
