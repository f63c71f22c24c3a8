"""A user's own account."""

from typing import Any

from allauth.mfa.totp.views import ActivateTOTPView
from allauth.mfa.utils import is_mfa_enabled
from django import forms
from django.contrib.auth import update_session_auth_hash
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from frontend.forms.posting import posted, reported
from scoring.errors import InputError
from triage import audit
from triage.accounts import login_limits, sessions, users
from triage.accounts.permissions import Permission, may, requires, user_of
from triage.models import Action

FIRST_PAGES = {
    Permission.READ: "worklist",
    Permission.SEE_UPLOADS: "uploads",
    Permission.AUDIT: "audit",
}


@requires(Permission.SIGNED_IN, "GET")
def home(request: HttpRequest) -> HttpResponse:
    return redirect(next(page for need, page in FIRST_PAGES.items() if may(request.user, need)))


@requires(Permission.SIGNED_IN, "GET", "POST")
def show(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "frontend/account.html", {"has_totp": is_mfa_enabled(request.user)})
    with reported(request, "Your password was changed, and your other sessions were ended."):
        names = ("present_password", "new_password", "new_password_again")
        fields = posted(request, **{name: forms.CharField(strip=False) for name in names})
        _change_password(request, *fields.values())
    return redirect("account")


def _change_password(request: HttpRequest, present: str, new: str, again: str) -> None:
    user = user_of(request)
    if not login_limits.may_try(request, user.username):
        raise InputError(login_limits.ADVICE)
    if not user.check_password(present):
        raise InputError("That is not your current password.")
    login_limits.reset(request, user.username)
    if new != again:
        raise InputError("The two new passwords differ.")
    users.set_password(audit.actor_of(request), user, new)
    update_session_auth_hash(request, user)


class SetUpTotp(ActivateTOTPView):  # type: ignore[misc]
    template_name = "frontend/totp.html"
    http_method_names = ("get", "head", "post")

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if is_mfa_enabled(request.user):
            return redirect("account")
        return super().dispatch(request, *args, **kwargs)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        is_required = sessions.lacks_totp(user_of(self.request))
        return {**super().get_context_data(**kwargs), "is_required": is_required}

    def get_success_url(self) -> str:
        return reverse("account")

    @transaction.atomic
    def form_valid(self, form: Any) -> Any:
        response, user = super().form_valid(form), user_of(self.request)
        audit.record(audit.actor_of(self.request), Action.TOTP_ADD, user=user.username)
        # Any other session came in without a code.
        users.end_sessions(user)
        update_session_auth_hash(self.request, user)
        return response


set_up_totp = requires(Permission.SIGNED_IN)(SetUpTotp.as_view())
