"""How each kind of column is written in a backup: the same way, whichever engine it is from."""

import math
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from django.db import connection

if TYPE_CHECKING:
    from django.db.models import Field

Convert = Callable[[Any], Any]


class ColumnType(NamedTuple):
    sqlite: str = "{}"
    postgresql: str = "{}"
    """SQL that selects the column. Converting there is several times as fast as in Python."""
    pack: Convert | None = None
    unpack: Convert | None = None


def _clock(value: str, pattern: str) -> str:
    # SQLite compares times as text, and Django writes no fraction on a whole second.
    return f"replace(to_char({value}, '{pattern}.US'), '.000000', '')"


TEXT = "CAST({} AS TEXT)"
COLUMN_TYPES = {
    "text": ColumnType(),
    "integer": ColumnType(),
    "boolean": ColumnType("CAST({} AS INTEGER)", "CAST({} AS INTEGER)"),
    "float": ColumnType(pack=lambda x: x if math.isfinite(x) else str(x), unpack=float),
    "binary": ColumnType(pack=bytes.hex, unpack=bytes.fromhex),
    "json": ColumnType(TEXT, TEXT),
    "uuid": ColumnType(TEXT, f"replace({TEXT}, '-', '')"),
    "date": ColumnType(TEXT, "to_char({}, 'YYYY-MM-DD')"),
    "time": ColumnType(TEXT, _clock("{}", "HH24:MI:SS")),
    "datetime": ColumnType(TEXT, _clock("{} AT TIME ZONE 'UTC'", "YYYY-MM-DD HH24:MI:SS")),
}
ALIASES = {"char": "text", "slug": "text"}
JSON_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\(u0000|u[dD][89a-fA-F])|\\.")


def type_of(field: "Field[Any, Any]") -> str:
    """A key of COLUMN_TYPES."""
    name = _stored_as(field).get_internal_type().removesuffix("Field").lower()
    name = "integer" if name.endswith(("integer", "auto")) else ALIASES.get(name, name)
    if name not in COLUMN_TYPES:
        raise NotImplementedError(f"The backup format has no form for {field}.")
    return name


def convert(rows: Sequence[Sequence[Any]], steps: Sequence[Convert | None]) -> Sequence[Any]:
    """`steps` has one for each column."""
    if not any(steps):
        return rows
    columns = (
        [None if value is None else step(value) for value in column] if step else column
        for column, step in zip(zip(*rows, strict=True), steps, strict=True)
    )
    return list(zip(*columns, strict=True))


def unstorable(field: "Field[Any, Any]", values: Sequence[Any]) -> str | None:
    """Describes a value that this engine would refuse or silently change, if there is one."""
    kind, field = type_of(field), _stored_as(field)
    if connection.vendor == "sqlite":
        has_nan = kind == "float" and any(map(math.isnan, filter(None, values)))
        return "a NaN" if has_nan else None
    if not (present := list(filter(None, values))):
        return None
    if kind == "integer":
        least, most = connection.ops.integer_field_range(field.get_internal_type())
        return "too large a number" if min(present) < least or max(present) > most else None
    if kind == "json" and "\\u" in (text := "".join(present)) and any(JSON_ESCAPE.findall(text)):
        return "a NUL or half a surrogate pair"
    if kind == "text" and "\0" in "".join(present):
        return "a NUL character"
    limit = field.max_length if field.get_internal_type() != "TextField" else None
    if kind == "text" and limit and max(map(len, present)) > limit:
        return f"over {limit} characters"
    return None


def _stored_as(field: Any) -> "Field[Any, Any]":
    return _stored_as(field.target_field) if field.is_relation else field
