from django.contrib.auth import logout
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from triage import audit
from triage.access import Permission, may, requires
from triage.models import Action, User

FIRST_PAGES = {
    Permission.READ: "worklist",
    Permission.SEE_UPLOADS: "uploads",
    Permission.AUDIT: "audit",
}


class SignIn(LoginView):
    template_name = "frontend/sign_in.html"

    @transaction.atomic
    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        audit.record(audit.actor_of(self.request), Action.SIGN_IN)
        return response

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        # A name that is no user's is not kept: it may be a password typed in the wrong box.
        claimed = User.objects.filter(username=form.cleaned_data.get("username")).first()
        audit.record(audit.actor_of(self.request, claimed), Action.SIGN_IN_FAILED)
        return super().form_invalid(form)


sign_in = requires(Permission.PUBLIC)(SignIn.as_view())


@requires(Permission.SIGNED_IN)
@require_POST
@transaction.atomic
def sign_out(request: HttpRequest) -> HttpResponse:
    audit.record(audit.actor_of(request), Action.SIGN_OUT)
    logout(request)
    return redirect("sign-in")


@requires(Permission.SIGNED_IN)
@require_safe
def home(request: HttpRequest) -> HttpResponse:
    return redirect(next(page for need, page in FIRST_PAGES.items() if may(request.user, need)))
