"""Every kind of value, from each engine into each."""

import io
import json
import math
from datetime import UTC, datetime, time

import pytest
from django.apps import apps
from django.apps.registry import Apps
from django.db import connection, models, transaction
from hypothesis import example, given, settings
from hypothesis import strategies as st

from scoring.errors import InputError
from triage.operations.backup import schema, table_dump, table_load


class Sample(models.Model):  # noqa: DJ008
    text = models.TextField(null=True)  # noqa: DJ001
    short = models.CharField(max_length=5, null=True)  # noqa: DJ001
    small = models.SmallIntegerField(null=True)
    big = models.BigIntegerField(null=True)
    real = models.FloatField(null=True)
    flag = models.BooleanField(null=True)
    binary = models.BinaryField(null=True)
    document = models.JSONField(null=True)
    uuid = models.UUIDField(null=True)
    day = models.DateField(null=True)
    clock = models.TimeField(null=True)
    moment = models.DateTimeField(null=True)

    class Meta:
        app_label, apps = "samples", Apps()


LETTERS = st.characters(codec="utf-8", exclude_characters="\0")
TEXTS = st.text(LETTERS) | st.sampled_from(["\\N", "\\.", "\r\n\t", "\\u0000", "%s", "\u2028", "1"])
# PostgreSQL writes a larger float in JSON as a whole number, also when the product stores it.
SCALARS = st.booleans() | st.integers() | st.floats(-1e15, 1e15) | TEXTS
FIELDS = {
    "text": TEXTS,
    "short": st.text(LETTERS, max_size=5),
    "small": st.integers(-(2**15), 2**15 - 1),
    "big": st.integers(-(2**63), 2**63 - 1),
    "real": st.floats(allow_nan=False),
    "flag": st.booleans(),
    "binary": st.binary(),
    "document": st.recursive(
        SCALARS, lambda inner: st.lists(inner | st.none()) | st.dictionaries(TEXTS, inner)
    ),
    "uuid": st.uuids(),
    "day": st.dates(),
    "clock": st.times(),
    "moment": st.datetimes(timezones=st.just(UTC)),
}
ROWS = st.lists(st.fixed_dictionaries({}, optional=FIELDS), max_size=5)
EDGES = [
    {},
    {"text": "", "short": "", "binary": b"", "document": {}, "real": 0.0, "flag": False, "big": 0},
    {"short": "👁👁👁👁 ", "document": ["👁", "\\u0000"], "real": math.inf},
    {"real": -math.inf, "clock": time(10), "moment": datetime(1, 1, 1, tzinfo=UTC)},
    {"real": 5e-324, "clock": time(0, 0, 0, 100_000), "moment": datetime.max.replace(tzinfo=UTC)},
    {"real": 0.1 + 0.2, "moment": datetime(2030, 1, 2, 3, 4, 5, 1, tzinfo=UTC)},
]


@pytest.fixture(scope="module")
def places(new_place):
    made = {engine: new_place(engine) for engine in ("sqlite", "postgresql")}
    for place in made.values():
        with place.entered(), connection.schema_editor() as editor:
            editor.create_model(Sample)
    return made


def store(rows):
    Sample.objects.all().delete()
    Sample.objects.bulk_create(Sample(pk=pk, **row) for pk, row in enumerate(rows, 1))


def dump():
    with table_dump.snapshot([Sample._meta.db_table]):
        return b"".join(table_dump.lines(Sample))


def load(lines):
    Sample.objects.all().delete()
    with transaction.atomic():
        table_load.load(Sample, table_dump.columns(Sample), io.BytesIO(lines))


@pytest.mark.parametrize("source", ["sqlite", "postgresql"])
@settings(max_examples=30)
@given(rows=ROWS)
@example(rows=EDGES)
def test_values_come_back_exactly_in_either_engine(places, source, rows):
    with places[source].entered():
        store(rows)
        lines = dump()
    for line in lines.splitlines():
        json.loads(line, parse_constant=pytest.fail)
    for target in places.values():
        with target.entered():
            load(lines)
            found = Sample.objects.order_by("pk").values(*FIELDS)
            assert list(found) == [dict.fromkeys(FIELDS) | row for row in rows]
            for pk, row in enumerate(rows, 1):
                # SQLite compares what is written, so it must be written as Django would.
                plain = {name: value for name, value in row.items() if name != "document"}
                assert Sample.objects.filter(pk=pk, **plain).exists()


def test_both_engines_write_the_same_lines(places):
    written = set()
    for place in places.values():
        with place.entered():
            store([row | {"document": None} for row in EDGES])
            written.add(dump())
    assert len(written) == 1


@pytest.mark.parametrize(
    ("source", "column", "value", "cause"),
    [
        ("sqlite", "text", "Ann\0Lee", "a NUL"),
        ("sqlite", "short", "Ann Lee", "over 5 characters"),
        # PostgreSQL would drop the spaces without a word.
        ("sqlite", "short", "Ann     ", "over 5 characters"),
        ("sqlite", "small", 2**15, "too large"),
        ("sqlite", "document", {"Ann": "\0"}, "a NUL"),
        ("sqlite", "document", ["Ann\ud83d"], "surrogate"),
        ("sqlite", "document", {"Ann": "\udc41"}, "surrogate"),
        ("postgresql", "real", math.nan, "a NaN"),
    ],
)
def test_a_value_that_only_one_engine_holds_is_kept_there_and_named_in_the_other(
    places, source, column, value, cause
):
    with places[source].entered():
        store([{}, {column: value}, {}])
        load(lines := dump())
        assert repr(getattr(Sample.objects.get(pk=2), column)) == repr(value)
    (other,) = (place for engine, place in places.items() if engine != source)
    with other.entered(), pytest.raises(InputError, match=f"{column} of row 2.*{cause}") as refusal:
        load(lines)
    assert "Ann" not in str(refusal.value)


def test_every_column_of_the_product_has_a_form():
    for model in apps.get_models(include_auto_created=True):
        assert table_dump.columns(model).keys() == schema.fields(model).keys() != set()
