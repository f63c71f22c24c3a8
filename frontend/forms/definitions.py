"""The pages' forms."""

from datetime import date
from zoneinfo import available_timezones

from django import forms

from scoring.errors import InputError
from scoring.thresholds import Rule
from triage.grading import failsafe, policy_changes
from triage.models import Review, Workflow
from triage.patients import erasure, identities

ROW_NUMBERS = r"^\d{1,18}( \d{1,18}){,499}$"
RULES = {
    Rule.PPV: "Reach the target PPV",
    Rule.CORNER: "Nearest the ROC corner",
    Rule.NO_MISS: "Miss no abnormal eye",
}


class ResolutionForm(forms.Form):
    same_as = forms.IntegerField(min_value=0, label="Who this is")
    """0 for a different person, so that choosing nothing is no answer."""
    patient_id = forms.CharField(required=False, max_length=128)
    reason = forms.CharField(max_length=identities.REASON_LENGTH)


def _date_field() -> forms.DateField:
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    return forms.DateField(required=False, input_formats=["%Y-%m-%d"], widget=widget)


class CorrectionForm(forms.Form):
    patient_id = forms.CharField(required=False, max_length=128)
    name = forms.CharField(required=False, max_length=256)
    birth_date = _date_field()
    eye = forms.ChoiceField(
        required=False, choices=[("R", "Right"), ("L", "Left"), ("", "Unknown")]
    )
    acquired_date = _date_field()
    reason = forms.CharField(max_length=identities.REASON_LENGTH)
    version = forms.IntegerField(widget=forms.HiddenInput)


class RangeForm(forms.Form):
    since = forms.DateField(required=False)
    until = forms.DateField(required=False)

    def days(self) -> dict[str, date | None]:
        if not self.is_valid():
            raise InputError("Give each day as YYYY-MM-DD.")
        return self.cleaned_data


class WorkflowForm(forms.ModelForm):  # type: ignore[type-arg]
    time_zone = forms.ChoiceField(choices=[(one, one) for one in sorted(available_timezones())])

    class Meta:
        model = Workflow
        fields = policy_changes.SETTINGS


class ErasureForm(forms.Form):
    reason = forms.CharField(max_length=erasure.REASON_LENGTH)
    confirmed = forms.BooleanField()


class FollowUpForm(forms.Form):
    follow_ups = forms.RegexField(ROW_NUMBERS, strip=True)
    note = forms.CharField(max_length=failsafe.NOTE_LENGTH, required=False)


class OverruleForm(forms.ModelForm):  # type: ignore[type-arg]
    """Its fields come from the model, as the API's do. `reviews.decide` makes the other checks."""

    version = forms.IntegerField()

    class Meta:
        model = Review
        fields = ("decision", "outcome", "note")


class SiteForm(forms.Form):
    name = forms.CharField()
    requires_totp = forms.BooleanField(required=False)


class TargetsForm(forms.Form):
    rule = forms.ChoiceField(choices=RULES)
    target_ppv = forms.FloatField(label="Target PPV")
    target_sensitivity = forms.FloatField()


class WithdrawalForm(forms.Form):
    reason = forms.CharField(max_length=identities.REASON_LENGTH)
    version = forms.IntegerField()
