from typing import Any

from rest_framework import serializers

from triage.grading.marks import FORMER_NAMES
from triage.models import Finding, Tool
from triage.models.marks import FormerFinding


def _numbers(count: int, **options: Any) -> serializers.ListField:
    number = serializers.IntegerField(min_value=0)
    return serializers.ListField(child=number, min_length=count, max_length=count, **options)


class MarkSerializer(serializers.Serializer[Any]):
    slice = serializers.IntegerField(min_value=0, help_text="Counted from 0")
    finding = serializers.ChoiceField([*Finding.choices, *FORMER_NAMES])
    former_finding = serializers.ChoiceField(
        FormerFinding.choices, required=False, help_text="On `other` marks made under that name"
    )
    tool = serializers.ChoiceField(Tool.choices)
    box = _numbers(4, required=False, help_text="x, y, width and height in the scan's pixels")
    runs = serializers.ListField(
        child=_numbers(3), required=False, help_text="Row, first column and length; not for a box"
    )

    def to_representation(self, mark: Any) -> dict[str, Any]:
        fields = super().to_representation(mark)
        return {name: value for name, value in fields.items() if value != ""}
