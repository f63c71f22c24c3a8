from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage.accounts.permissions import Permission, requires, scan_of, user_of
from triage.api.base import valid
from triage.api.marks import MarkSerializer
from triage.grading import drafts
from triage.models import Review


class DraftSerializer(serializers.ModelSerializer[Review]):
    marks = MarkSerializer(many=True, required=False)
    seconds = serializers.FloatField(min_value=0, max_value=10**9, required=False)

    class Meta:
        model = Review
        fields = ("outcome", "reason", "note", "marks", "seconds")


class DraftView(APIView):
    @extend_schema(request=DraftSerializer, responses={204: None})
    @requires(Permission.READ)
    def post(self, request: Request, id: int) -> Response:
        """Replace your unfinished work on a scan, which the scan's page then resumes."""
        scan = scan_of(request, id)
        drafts.keep(user_of(request), scan, valid(DraftSerializer(data=request.data)))
        return Response(status=204)
