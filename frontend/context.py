from django.http import HttpRequest

from triage.accounts.permissions import Permission, may


def permissions(request: HttpRequest) -> dict[str, dict[str, bool]]:
    """`may.read` and the like, so that a page offers only what its user can do."""
    user = getattr(request, "user", None)
    return {"may": {one.value: may(user, one) for one in Permission} if user else {}}
