import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scoring.errors import InputError
from tests.support.tampering import drop_triggers, without_triggers
from triage import audit
from triage.audit import WORKER, hash_chain, triggers
from triage.core.locks import lock_site
from triage.models import Action, AuditEntry, Site

TABLE = hash_chain.TABLE


def execute(statement, *values):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement, values)


@pytest.fixture
def head(site, admin):
    for number in range(4):
        audit.record(WORKER, Action.SCAN_FAIL, site=site, number=number)
    return hash_chain.head()


def test_the_documented_format_gives_the_stored_digest(db):
    entry = {"actor": "zoë", "address": "192.0.2.1", "action": "scan.score", "scan_ref": 3}
    details = {"score": 2.5, "band": "low", "whole": 4.0}
    AuditEntry.objects.create(
        pk=7, created_at="2030-01-02T04:04:05+01:00", details=details, **entry
    )
    text = (
        f'["oct-triage-audit-1",1,"{"0" * 64}",7,"2030-01-02T03:04:05.000000Z",null,null,'
        r'"zo\u00eb","192.0.2.1","scan.score",null,3,null,"",null,'
        '{"band":"low","score":2.5,"whole":4}]'
    )
    assert hash_chain.head() == (1, hashlib.sha256(text.encode()).hexdigest())


TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))
VALUES = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(TEXT, VALUES | TEXT, max_size=4))
def test_a_digest_does_not_depend_on_how_the_database_rewrites_json(db, details):
    previous = hash_chain.head()
    entry = AuditEntry.objects.create(details=details)
    as_written = [entry.pk, entry.created_at, None, None, "", "", "", None, None, None, "", None]
    expected = hash_chain.digest_of(
        previous.position + 1, previous.digest, [*as_written, json.dumps(details)]
    )
    assert hash_chain.head().digest == expected


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE {} SET actor = 'x'",
        "UPDATE {} SET digest = 'x' WHERE position = 2",
        "UPDATE {} SET position = NULL",
        "DELETE FROM {}",
        "INSERT OR REPLACE INTO {0} SELECT * FROM {0}",
    ],
)
def test_the_database_refuses_changes(head, statement):
    if "REPLACE" in statement and connection.vendor == "postgresql":
        connection.check_constraints()
        statement = "TRUNCATE {}"
    with pytest.raises(DatabaseError, match="cannot be changed"):
        execute(statement.format(TABLE))
    assert list(hash_chain.faults([head])) == []


def test_an_entry_cannot_be_changed_while_it_is_being_linked(db):
    AuditEntry.objects.create(actor="a")
    with pytest.raises(DatabaseError, match="cannot be changed"):
        execute(f"UPDATE {TABLE} SET position = 1, actor = 'b'")


def test_migrating_restores_the_triggers(transactional_db):
    drop_triggers()
    assert triggers.missing()
    call_command("migrate", verbosity=0)
    assert not triggers.missing()


CHANGES = {
    "id": 10**6,
    "created_at": "2020-01-01 00:00:00",
    "details": '{"number": 9}',
    "site_id": None,
    "digest": "f" * 64,
    **dict.fromkeys(["actor", "address", "action", "model_digest"], "x"),
    **dict.fromkeys(["patient_ref", "scan_ref", "upload_ref", "threshold_ref"], 1),
}


def test_a_change_to_any_column_is_found(head, admin):
    changes = {**CHANGES, "user_id": admin.pk}
    assert {*changes, "position"} == {field.column for field in AuditEntry._meta.fields}
    for column, value in changes.items():
        with transaction.atomic():
            with without_triggers():
                execute(f"UPDATE {TABLE} SET {column} = %s WHERE position = 3", value)
            assert "at position 3 " in next(hash_chain.faults()), column
            transaction.set_rollback(True)


@pytest.mark.parametrize("position", [1, 3])
def test_a_removed_entry_is_found(head, position):
    with without_triggers():
        execute(f"DELETE FROM {TABLE} WHERE position = %s", position)
    (fault,) = hash_chain.faults()
    assert f"missing between positions {position - 1} and {position + 1}" in fault


def test_swapped_entries_are_found(head):
    with without_triggers():
        for old, new in [(2, 99), (3, 2), (99, 3)]:
            execute(f"UPDATE {TABLE} SET position = %s WHERE position = %s", new, old)
    assert "position 2 " in next(hash_chain.faults())


def test_a_cut_tail_is_found_against_an_earlier_head_even_once_regrown(head, monkeypatch):
    monkeypatch.setattr(hash_chain, "BATCH_ROWS", 2)
    with without_triggers():
        execute(f"DELETE FROM {TABLE} WHERE position > 3")
    assert list(hash_chain.faults()) == []
    assert "cut off" in next(hash_chain.faults([head]))
    for _ in range(5):
        audit.record(WORKER, Action.SCAN_FAIL)
    assert "does not match that fingerprint" in next(hash_chain.faults([head]))


def test_a_head_is_read_as_printed_or_refused(head):
    text = str(head)
    assert hash_chain.Head.parse(f" {text[:30]}\n{text[30:].upper()}") == head
    with pytest.raises(InputError, match="audit fingerprint"):
        hash_chain.Head.parse(text[:-1])


def test_concurrent_writers_make_one_chain_and_no_deadlock(transactional_db):
    """Half record and then take a row lock, half the other way round; some roll back."""
    site, start = Site.objects.create(name="Clinic"), threading.Barrier(6)

    def write(writer):
        steps = [
            lambda: audit.record(WORKER, Action.SCAN_FAIL, site=site),
            lambda: lock_site(site.pk),
        ]
        start.wait()
        try:
            for turn in range(20):
                with transaction.atomic():
                    for step in steps[:: 1 if writer % 2 else -1]:
                        step()
                    transaction.set_rollback(turn % 4 == 0)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    positions = AuditEntry.objects.order_by("position").values_list("position", flat=True)
    assert list(positions) == list(range(1, 91))
    assert list(hash_chain.faults()) == []
