from typing import Any

from rest_framework import serializers
from rest_framework.response import Response
from rest_framework.views import exception_handler

from scoring.errors import InputError
from triage.core import outages
from triage.errors import Conflict


class ProblemSerializer(serializers.Serializer[None]):
    detail = serializers.CharField()


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        return Response({"detail": str(error)}, status=400)
    if isinstance(error, Conflict):
        return Response({"detail": str(error)}, status=409)
    if refusal := outages.refusal(error):
        return Response({"detail": refusal.detail}, refusal.status, headers=outages.RETRY_SOON)
    return exception_handler(error, context)
