from rest_framework import serializers
from rest_framework.request import Request

from triage.accounts.permissions import Permission
from triage.api.base import TextOrNull, View, endpoint, next_url
from triage.grading import failsafe
from triage.models import FollowUp, Need


class NeedField(serializers.CharField):
    def to_representation(self, value: int | str) -> str:
        return Need(int(value)).name.lower()


class FollowUpSerializer(serializers.ModelSerializer[FollowUp]):
    need = NeedField()

    class Meta:
        model = FollowUp
        fields = ("id", "need", "due", "acted_at", "note")


class VisitEyeSerializer(serializers.Serializer[failsafe.Eye]):
    scan = serializers.IntegerField(source="scan.pk")
    eye = TextOrNull(source="scan.eye")
    decision = serializers.CharField(source="decision.decision", allow_null=True)
    withdrawn_at = serializers.DateTimeField(source="scan.withdrawn_at", allow_null=True)
    follow_ups = FollowUpSerializer(many=True)


class VisitSerializer(serializers.Serializer[failsafe.Visit]):
    site = serializers.CharField(source="scan.site.name")
    patient_id = TextOrNull(source="scan.patient.identifier")
    date = serializers.DateField(source="day")
    outcome = NeedField(help_text="The worse eye's")
    due = serializers.DateField()
    is_overdue = serializers.BooleanField()
    outstanding = serializers.SerializerMethodField(help_text="Ids of follow-ups to act on")
    eyes = VisitEyeSerializer(many=True)

    def get_outstanding(self, visit: failsafe.Visit) -> list[int]:
        return [one.pk for one in visit.outstanding]


class FailsafeSerializer(serializers.Serializer[object]):
    results = VisitSerializer(many=True)
    next = serializers.URLField(allow_null=True)
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="Numbers of eyes")


class FailsafeQuery(serializers.Serializer[None]):
    part = serializers.ChoiceField(failsafe.PARTS, required=False)
    after = serializers.CharField(required=False, help_text="Set by `next`")


class ActionSerializer(serializers.Serializer[None]):
    follow_ups = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62), min_length=1, max_length=500
    )
    note = serializers.CharField(max_length=failsafe.NOTE_LENGTH, allow_blank=True, default="")
    undo = serializers.BooleanField(default=False, help_text="Put them back on the list")


class FailsafeView(View):
    @endpoint(Permission.READ, FailsafeSerializer, takes=FailsafeQuery)
    def get(self, request: Request) -> dict[str, object]:
        """Visits with a referral, recall or repeat scan that nobody has acted on."""
        visits, after = failsafe.visits(self.user, self.actor, **self.given())
        following = next_url(request, "after", after)
        return {"results": visits, "next": following, "counts": failsafe.counts(self.user)}


class ActView(View):
    @endpoint(Permission.READ, takes=ActionSerializer)
    def post(self, request: Request) -> None:
        """Record that follow-ups were acted on."""
        failsafe.act(self.user, self.actor, **self.given())
