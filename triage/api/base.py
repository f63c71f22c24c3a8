from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param


class TextOrNull(serializers.CharField):
    """What is unknown is null in the API, though it is stored as empty text."""

    def __init__(self, **options: Any) -> None:
        super().__init__(read_only=True, allow_null=True, **options)

    def to_representation(self, value: str) -> Any:
        return str(value) or None


class BeforeQuery(serializers.Serializer[None]):
    before = serializers.CharField(required=False, help_text="Set by `next`")


def valid(serializer: serializers.Serializer[Any]) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def next_url(request: Request, parameter: str, cursor: object | None) -> str | None:
    if cursor is None:
        return None
    return replace_query_param(request.build_absolute_uri(), parameter, str(cursor))
