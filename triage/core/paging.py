"""Newest-first pages that cost the same however far back they are."""

from collections.abc import Iterator
from typing import TypeVar

from django.db.models import Model, QuerySet

from scoring.errors import InputError

PAGE_ROWS = 50

Row = TypeVar("Row", bound=Model)


def newest(rows: QuerySet[Row], before: str | None) -> tuple[list[Row], int | None]:
    """A page, and the `before` of the next one if there is one."""
    if before:
        rows = rows.filter(pk__lt=place(before))
    return first_page(list(rows.order_by("-pk")[: PAGE_ROWS + 1]))


def first_page(found: list[Row]) -> tuple[list[Row], int | None]:
    page = found[:PAGE_ROWS]
    return page, page[-1].pk if len(found) > PAGE_ROWS else None


def batches(rows: QuerySet[Row], size: int) -> Iterator[list[Row]]:
    """Oldest first, a query for each batch, so that no cursor or snapshot stays open."""
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[:size]):
        last = batch[-1].pk
        yield batch


def place(before: str) -> int:
    try:
        return int(before)
    except ValueError:
        raise InputError("That is not a place in the list. Start from its top.") from None


def filter_using_index(
    rows: QuerySet[Row], field: str, value: int | str, *order: str
) -> QuerySet[Row]:
    """`rows.filter(field=value).order_by(*order)`, through the index that starts with `field`.

    Given a plain equality, PostgreSQL may walk the whole table in `order`, expecting an early
    match. A second value that matches nothing stops it. test_paging.py shows both query plans.
    """
    absent = 0 if isinstance(value, int) else "()"
    leading = f"-{field}" if order[0].startswith("-") else field
    return rows.filter(**{f"{field}__in": (value, absent)}).order_by(leading, *order)
