"""The audit trail's filters as a query string, the same for pages and API."""

from typing import Any

from django.http import QueryDict
from rest_framework import serializers

from scoring.errors import InputError
from triage import trail


class RowNumber(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=2**63 - 1, **options)


class TrailQuery(serializers.Serializer[None]):
    site = RowNumber(required=False)
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False, help_text="Inclusive")
    action = serializers.ChoiceField(trail.ACTION_FILTERS, required=False)
    actor = serializers.CharField(required=False)
    patient = serializers.ListField(
        child=RowNumber(), required=False, max_length=100, help_text="Record numbers"
    )
    scan = RowNumber(required=False)

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.get("since") and fields.get("until") and fields["since"] > fields["until"]:
            raise serializers.ValidationError("`since` is after `until`.")
        return fields


def parse(query: QueryDict) -> trail.Filters:
    given = TrailQuery(data=query)
    if given.is_valid():
        return trail.Filters(**given.validated_data)
    name, errors = next(iter(given.errors.items()))
    # A list's errors are by place.
    error = next(iter(errors.values()))[0] if isinstance(errors, dict) else errors[0]
    raise InputError(error if name == "non_field_errors" else f"{name}: {error}")
