"""Newest-first pages that cost the same however far back they are."""

from typing import TypeVar

from django.db.models import Model, QuerySet

from scoring.errors import InputError

PAGE_ROWS = 50

Row = TypeVar("Row", bound=Model)


def newest(rows: QuerySet[Row], before: str | None) -> tuple[list[Row], int | None]:
    """A page, and the `before` of the next one if there is one."""
    if before:
        try:
            rows = rows.filter(pk__lt=int(before))
        except ValueError:
            raise InputError("That is not a place in the list. Start from its top.") from None
    found = list(rows.order_by("-pk")[: PAGE_ROWS + 1])
    page = found[:PAGE_ROWS]
    return page, page[-1].pk if len(found) > PAGE_ROWS else None
