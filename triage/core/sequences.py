"""The last id that each table gave out. The audit trail names erased rows, so none may recur."""

from collections.abc import Mapping

from django.db import connection, transaction

OWNED = """SELECT owner.relname, sequence.oid FROM pg_class sequence
    JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = sequence.oid
    JOIN pg_class owner ON owner.oid = refobjid
    WHERE sequence.relkind = 'S' AND deptype IN ('a', 'i') AND pg_table_is_visible(owner.oid)
        AND owner.relname = ANY(%s)"""


def read(tables: list[str]) -> dict[str, int]:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            last = f"SELECT relname, pg_sequence_last_value(oid) FROM ({OWNED}) owned"
            cursor.execute(last, [tables])
        elif tables:
            cursor.execute("SELECT name, seq FROM sqlite_sequence")
        else:
            return {}
        return {table: last for table, last in cursor.fetchall() if last and table in tables}


@transaction.atomic
def raise_to(last_ids: Mapping[str, int]) -> None:
    present = read(list(last_ids))
    with connection.cursor() as cursor:
        for table, last in last_ids.items():
            if present.get(table, 0) >= last:
                continue
            if connection.vendor == "postgresql":
                cursor.execute(f"SELECT setval(oid, %s) FROM ({OWNED}) owned", [last, [table]])
            else:
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
