from rest_framework import serializers
from rest_framework.request import Request

from triage.accounts.permissions import Permission, scan_of
from triage.api.base import View, endpoint
from triage.api.marks import MarkSerializer
from triage.grading import drafts
from triage.models import Review


class DraftSerializer(serializers.ModelSerializer[Review]):
    marks = MarkSerializer(many=True, required=False)
    seconds = serializers.FloatField(min_value=0, max_value=10**9, required=False)

    class Meta:
        model = Review
        fields = ("outcome", "reason", "note", "marks", "seconds")


class DraftView(View):
    @endpoint(Permission.READ, takes=DraftSerializer, errors=())
    def post(self, request: Request, id: int) -> None:
        """Replace your unfinished work on a scan, which the scan's page then resumes."""
        drafts.keep(self.user, scan_of(request, id), self.given())
