"""Triggers that refuse every change to an audit entry, except linking it into the chain once."""

from django.db import connection, transaction

from triage.audit.hash_chain import HASHED, TABLE

REFUSAL = "The audit trail cannot be changed."
_OLD, _NEW = (", ".join(f"{row}.{one}" for one in HASHED.split(", ")) for row in ("OLD", "NEW"))
EVENTS = {
    "sqlite": {
        "audit_no_update": f"""UPDATE ON {TABLE} WHEN OLD.position IS NOT NULL
            OR ({_OLD}) IS NOT ({_NEW})
            OR NEW.position IS NOT (SELECT coalesce(max(position), 0) + 1 FROM {TABLE})""",
        "audit_no_delete": f"DELETE ON {TABLE}",
        # INSERT OR REPLACE deletes a row without firing the trigger above.
        "audit_no_replace": f"""INSERT ON {TABLE}
            WHEN EXISTS (SELECT 1 FROM {TABLE} WHERE id = NEW.id OR position = NEW.position)""",
    },
    "postgresql": {
        "audit_no_update": f"""UPDATE ON {TABLE} FOR EACH ROW WHEN (OLD.position IS NOT NULL
            OR NEW.position IS NULL OR ({_OLD}) IS DISTINCT FROM ({_NEW}))""",
        "audit_no_delete": f"DELETE OR TRUNCATE ON {TABLE} FOR EACH STATEMENT",
    },
}
PRESENT = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = %s",
    "postgresql": "SELECT tgname FROM pg_trigger WHERE tgenabled <> 'D' AND tgrelid = %s::regclass",
}
FUNCTION = f"""CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}'; END $$"""


def missing() -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(PRESENT[connection.vendor], [TABLE])
        return sorted(EVENTS[connection.vendor].keys() - {name for (name,) in cursor.fetchall()})


@transaction.atomic
def install() -> None:
    """Only those that are missing, since making one locks the table against running writers."""
    with connection.cursor() as cursor:
        for name in missing():
            event = f"TRIGGER {name} BEFORE {EVENTS[connection.vendor][name]}"
            if connection.vendor == "sqlite":
                cursor.execute(f"CREATE {event} BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END")
            else:
                cursor.execute(FUNCTION)
                cursor.execute(f"CREATE OR REPLACE {event} EXECUTE FUNCTION audit_refuse()")
