from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage.accounts.permissions import Permission, requires, user_of
from triage.api.base import valid
from triage.api.errors import ProblemSerializer
from triage.audit import actor_of, hash_chain
from triage.patients import erasure


class HeadSerializer(serializers.Serializer[None]):
    head = serializers.CharField()


class HeadView(APIView):
    @extend_schema(responses=HeadSerializer)
    @requires(Permission.AUDIT)
    def get(self, request: Request) -> Response:
        """The audit fingerprint. Keep it elsewhere, for `oct-triage verify --head`."""
        return Response({"head": str(hash_chain.head())})


class ErasureSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=erasure.REASON_LENGTH)


class EraseView(APIView):
    @extend_schema(request=ErasureSerializer, responses={204: None, 409: ProblemSerializer})
    @requires(Permission.MANAGE)
    def post(self, request: Request, record_id: int) -> Response:
        """Erase a patient, with all their scans, decisions and files. It cannot be undone."""
        patient = erasure.find(user_of(request), record_id)
        erasure.erase(actor_of(request), patient, **valid(ErasureSerializer(data=request.data)))
        return Response(status=204)
