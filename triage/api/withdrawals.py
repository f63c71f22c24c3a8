from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from triage import audit
from triage.accounts.permissions import Permission, scan_of
from triage.api.base import View, endpoint
from triage.api.scans import ScanDetailSerializer, scan_response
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


class WithdrawView(View):
    @endpoint(Permission.CORRECT, WithdrawalSerializer, many=True)
    def get(self, request: Request, id: int) -> list[Withdrawal]:
        """Each time that a scan was withdrawn or put back, with the reason, oldest first."""
        scan = scan_of(request, id)
        audit.record_view_once(self.actor, Action.PATIENT_VIEW, scan=scan)
        return list(scan.withdrawals.order_by("pk"))

    @endpoint(Permission.CORRECT, ScanDetailSerializer, takes=NewWithdrawalSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Withdraw a scan that was sent in error. Its follow-ups stay on the failsafe list."""
        scan_of(request, id)
        fields = self.given()
        change = withdrawals.reinstate if fields.pop("undo") else withdrawals.withdraw
        return scan_response(request, change(self.user, self.actor, id, **fields))
