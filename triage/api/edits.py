from django.http import Http404
from rest_framework import serializers
from rest_framework.request import Request

from triage import audit
from triage.accounts.permissions import Permission, scan_of
from triage.api.base import View, endpoint
from triage.grading import edits
from triage.models import Action
from triage.worklist.visibility import visibility_for


def _lines() -> serializers.DictField:
    line = serializers.ListField(child=serializers.FloatField(allow_null=True))
    return serializers.DictField(
        child=serializers.ListField(child=line, allow_null=True),
        required=False,
        help_text="By slice, 3 x columns of rows: the inner limiting membrane, pigment epithelium "
        "and Bruch's membrane, null where not traced. A null slice restores the model's",
    )


class NewEditSerializer(serializers.Serializer[None]):
    examination = serializers.IntegerField(help_text="As you last read it")
    follows = serializers.IntegerField(
        required=False, allow_null=True, help_text="The `edit` that you last read"
    )
    lines = _lines()
    fovea = serializers.ListField(
        child=serializers.IntegerField(min_value=0),
        min_length=2,
        max_length=2,
        required=False,
        allow_null=True,
        help_text="Slice and column. Null restores the model's",
    )


class EditedSerializer(serializers.Serializer[edits.Measurements]):
    examination = serializers.IntegerField(source="examination.pk")
    edit = serializers.IntegerField(source="edit.pk", allow_null=True)
    grader = serializers.CharField(source="edit.grader.username", allow_null=True)
    lines = _lines()
    fovea = serializers.ListField(
        source="figures.fovea", child=serializers.IntegerField(), allow_null=True
    )
    thickness = serializers.DictField(
        source="figures.thickness", child=serializers.FloatField(allow_null=True), allow_null=True
    )
    volumes_nl = serializers.DictField(
        source="figures.volumes_nl", child=serializers.FloatField(), allow_null=True
    )


class EditsView(View):
    @endpoint(Permission.READ, EditedSerializer)
    def get(self, request: Request, id: int) -> edits.Measurements:
        """The lines that graders have moved, and the measurements as they now stand."""
        scan = scan_of(request, id)
        found = edits.measurements_for(self.user, scan, visibility_for(self.user, scan))
        if not found:
            raise Http404
        audit.record_view_once(self.actor, Action.SCAN_VIEW, scan=scan)
        return found

    @endpoint(Permission.READ, EditedSerializer, status=201, takes=NewEditSerializer)
    def post(self, request: Request, id: int) -> edits.Measurements:
        """Move layer lines or the fovea. The model's own and earlier edits are kept."""
        return edits.add(self.user, self.actor, scan_of(request, id), **self.given())
