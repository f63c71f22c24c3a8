from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage import audit
from triage.accounts.permissions import Permission, requires, scan_of, user_of
from triage.api.base import valid
from triage.api.errors import ProblemSerializer
from triage.api.scans import ScanDetailSerializer, scan_response
from triage.audit import actor_of
from triage.intake import withdrawals
from triage.models import Action, Withdrawal
from triage.patients.identities import REASON_LENGTH


class NewWithdrawalSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=REASON_LENGTH)
    undo = serializers.BooleanField(default=False, help_text="Put a withdrawn scan back in use")
    version = serializers.IntegerField(required=False)


class WithdrawalSerializer(serializers.ModelSerializer[Withdrawal]):
    made_by = serializers.CharField(source="made_by.username")
    undo = serializers.BooleanField(source="is_undoing")

    class Meta:
        model = Withdrawal
        fields = ("id", "created_at", "made_by", "reason", "undo")


class WithdrawView(APIView):
    @extend_schema(responses=WithdrawalSerializer(many=True))
    @requires(Permission.CORRECT)
    def get(self, request: Request, id: int) -> Response:
        """Each time that a scan was withdrawn or put back, with the reason, oldest first."""
        scan = scan_of(request, id)
        audit.record_view_once(actor_of(request), Action.PATIENT_VIEW, scan=scan)
        return Response(WithdrawalSerializer(scan.withdrawals.order_by("pk"), many=True).data)

    @extend_schema(
        request=NewWithdrawalSerializer,
        responses={200: ScanDetailSerializer, 409: ProblemSerializer},
    )
    @requires(Permission.CORRECT)
    def post(self, request: Request, id: int) -> Response:
        """Withdraw a scan that was sent in error. Its follow-ups stay on the failsafe list."""
        scan_of(request, id)
        fields = valid(NewWithdrawalSerializer(data=request.data))
        change = withdrawals.reinstate if fields.pop("undo") else withdrawals.withdraw
        return scan_response(request, change(user_of(request), actor_of(request), id, **fields))
