from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from frontend import figures, rendering
from frontend.views.worklist import read_next, read_second
from triage import access, reviews
from triage.access import Permission, requires, user_of
from triage.audit import actor_of
from triage.errors import Conflict
from triage.models import Outcome, Review, Scan

# OCT is read stretched in depth, so that its thin layers can be told apart.
DEPTH_STRETCH = 2


class DecisionForm(forms.ModelForm):  # type: ignore[type-arg]
    version = forms.IntegerField()
    second_reading = forms.BooleanField(required=False)

    class Meta:
        model = Review
        fields = ("decision", "outcome", "note")


@requires(Permission.READ)
@require_http_methods(["GET", "HEAD", "POST"])
def show(request: HttpRequest, scan_id: int) -> HttpResponse:
    """A decision that is refused shows the scan as it is now, and keeps what was typed."""
    user, actor = user_of(request), actor_of(request)
    form, status = DecisionForm(request.POST), 200
    if request.method == "POST" and not form.is_valid():
        status = 400
        for field, errors in form.errors.items():
            messages.error(request, f"Not recorded. {field.capitalize()}: {errors[0]}")
    elif request.method == "POST":
        try:
            review = reviews.decide(user, actor, scan_id, **form.cleaned_data)
        except Conflict as conflict:
            status = 409
            messages.error(request, f"Not recorded. {conflict}")
        else:
            messages.success(request, f"Your last decision was saved: {review.decision}.")
            is_second = form.cleaned_data["second_reading"]
            return read_second(request) if is_second else read_next(request)

    scan = reviews.view(user, actor, scan_id)
    turn = reviews.turn(user, scan)
    twins = access.scans(user).filter(pixels_checksum=scan.pixels_checksum).exclude(pk=scan.pk)
    context = {
        "scan": scan,
        "form": form if request.method == "POST" else DecisionForm(instance=turn.own),
        "turn": turn,
        "twins": twins[:5],
        "viewer": _viewer_data(scan),
        "aspect": _aspect(scan),
        "outcomes": [*Outcome.choices, ("", "No outcome")],
        "heat_colours": rendering.legend_colours(),
    }
    return render(request, "frontend/scan.html", context, status=status)


def _aspect(scan: Scan) -> float:
    """Width over height. Where spacing is known, eyes look alike however they were sampled."""
    if scan.row_mm and scan.column_mm:
        return scan.columns * scan.column_mm / (scan.rows * scan.row_mm * DEPTH_STRETCH)
    return scan.columns / scan.rows


def _viewer_data(scan: Scan) -> dict[str, object]:
    score, threshold, indexes = scan.score, scan.threshold, range(scan.slices)
    data: dict[str, object] = {
        "start": score.worst_slice if score else scan.slices // 2,
        "slices": [reverse("slice", args=[scan.pk, index]) for index in indexes],
        "lines": scan.slice_lines,
    }
    if score and threshold:
        data |= {
            "heat": [reverse("heat", args=[scan.pk, score.pk, index]) for index in indexes],
            "scores": score.slice_scores,
            "faults": score.slice_faults,
            "profile": figures.slice_profile(
                score.slice_scores, score.slice_faults, threshold.flagged
            ),
        }
    return data
