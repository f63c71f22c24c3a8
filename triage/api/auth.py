from typing import TYPE_CHECKING

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from triage import audit
from triage.accounts import permissions, users
from triage.models import Action, User

if TYPE_CHECKING:
    from rest_framework.views import APIView


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        known = users.find_token(token.strip())
        if known and known.is_valid and known.user.is_active:
            return known.user, None
        actor = audit.claimed_actor(request, known.user if known else None)
        audit.record_view_once(actor, Action.TOKEN_REFUSE)
        raise AuthenticationFailed("That token is not valid: it may have expired or been revoked.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "bearer"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class DeclaredPermission(BasePermission):
    """Allows a method only to roles with the permission that its `@requires` declares."""

    message = "Your role does not allow this."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        if request.method not in view.allowed_methods:
            # There is nothing to call, and the answer will be 405.
            return request.user.is_authenticated
        return permissions.may_call(request.user, getattr(view, str(request.method).lower()))
