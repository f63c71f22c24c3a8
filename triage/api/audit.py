from rest_framework import serializers
from rest_framework.request import Request

from triage.accounts.permissions import Permission
from triage.api.base import View, endpoint
from triage.audit import hash_chain
from triage.patients import erasure


class HeadSerializer(serializers.Serializer[None]):
    head = serializers.CharField()


class HeadView(View):
    @endpoint(Permission.AUDIT, HeadSerializer)
    def get(self, request: Request) -> dict[str, str]:
        """The audit fingerprint. Keep it elsewhere, for `oct-triage verify --head`."""
        return {"head": str(hash_chain.head())}


class ErasureSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=erasure.REASON_LENGTH)


class EraseView(View):
    @endpoint(Permission.MANAGE, takes=ErasureSerializer)
    def post(self, request: Request, record_id: int) -> None:
        """Erase a patient, with all their scans, decisions and files. It cannot be undone."""
        erasure.erase(self.actor, erasure.find(self.user, record_id), **self.given())
