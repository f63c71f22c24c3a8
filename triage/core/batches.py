"""Filtering by more values than one query may hold."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet

BATCH_ROWS = 500


def batches(rows: QuerySet[Any], field: str, ids: Iterable[int]) -> Iterator[QuerySet[Any]]:
    ordered = sorted(ids)
    for start in range(0, len(ordered), BATCH_ROWS):
        yield rows.filter(**{f"{field}__in": ordered[start : start + BATCH_ROWS]})
