"""How the worklist, failsafe and programme pages scale with the number of scans.

    python -m benchmarks.worklist 10000 1000000
    .ci/with-servers python -m benchmarks.worklist 10000 1000000

Each size gets a new database with a year of simulated scans. Half of them still wait, so nearly all
of those are overdue, and one in ten of the rest has a recall.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

import django

os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings")
django.setup()

from django.db import connection, models, transaction  # noqa: E402
from django.utils import timezone  # noqa: E402

from tests.factories import make_scan, make_user, signed_in  # noqa: E402
from tests.feedback import decide, use_model  # noqa: E402
from triage import programme, streams  # noqa: E402
from triage.models import Site  # noqa: E402

DAYS, FIRST = 365, 1_000_000


def multiply(row: models.Model, count: int, where: str = "true", **varied: str) -> None:
    """Copies of a row, numbered `n`, with some columns given in SQL."""
    columns = {field.column: f'"{field.column}"' for field in row._meta.concrete_fields}
    columns |= {"id": "n", **varied}
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {row._meta.db_table} ({', '.join(columns)}) "
            f"WITH RECURSIVE numbers(n) AS (SELECT CAST({FIRST} AS bigint) "
            f"UNION ALL SELECT n + 1 FROM numbers WHERE n < {FIRST + count - 1}) "
            f"SELECT {', '.join(columns.values())} FROM numbers, {row._meta.db_table} "
            f"WHERE id = {row.pk} AND {where}"
        )


@transaction.atomic
def populate(site: Site, count: int) -> None:
    scan = make_scan(site, 1, device="Simulated")
    decide(make_user("earlier", "reader", site), scan, "normal", outcome="recall", seconds=20)
    age = f"({FIRST + count} - n) * {DAYS * 86400 / count}"
    received = {
        "sqlite": f"datetime('now', '-' || ({age}) || ' seconds')",
        "postgresql": f"now() - {age} * interval '1 second'",
    }[connection.vendor]
    score, is_read = "((n * 7919 % 90001) / 10000.0)", "n % 2 = 0"
    band = f"CASE WHEN {score} >= 8 THEN {{}} WHEN {score} >= 4 THEN {{}} ELSE {{}} END"
    multiply(scan.patient, count, identifier="'P' || n", name="'Name' || n")
    multiply(scan.score, count, scan_id="n", value=score)
    multiply(scan.review, count, is_read, scan_id="n")
    multiply(scan.follow_ups.get(), count, "n % 20 = 0", scan_id="n")
    multiply(
        scan,
        count,
        patient_id="n",
        score_id="n",
        review_id=f"CASE WHEN {is_read} THEN n END",
        is_open=f"NOT {is_read}",
        band=band.format("'flagged'", "'borderline'", "'low'"),
        tier=band.format(10, 30, 40),
        rank=f"-{score}",
        received_at=received,
    )
    streams.note_days(site, [timezone.localdate() - timedelta(day) for day in range(DAYS + 1)])


def seconds(work: Callable[[], object]) -> float:
    taken = []
    for _ in range(5):
        started = time.perf_counter()
        work()
        taken.append(time.perf_counter() - started)
    return statistics.median(taken)


def measure(count: int) -> dict[str, float]:
    own_name = connection.settings_dict["NAME"]
    connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
    site = Site.objects.create(name="Clinic")
    use_model(site)
    populate(site, count)
    rare = make_scan(site, 1, device="Rare").stream_id
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # As autovacuum would.
    year = timezone.localdate() - timedelta(DAYS)
    programme.figures(site, year)  # As the worker would.
    client = signed_in(make_user("admin", "admin", site))

    def call(path: str, **body: str) -> object:
        send = client.post if body else client.get
        response = send(path, body or None, SERVER_NAME="localhost", follow=True)
        assert response.status_code < 300, path
        return response

    def read() -> None:
        scan = call("/api/v1/worklist/next/", after="").json()
        call(f"/api/v1/scans/{scan['id']}/reviews/", decision="abnormal")

    following = call("/api/v1/worklist/?tier=low").json()["next"]
    work = {
        "Worklist": partial(call, "/worklist/"),
        "Overdue low scans": partial(call, "/worklist/?tier=low&overdue=1"),
        "A rare device": partial(call, f"/worklist/?stream={rare}"),
        "Search, with its page": partial(call, "/worklist/search/", text=f"name{FIRST + 5001}"),
        "API, a later page": partial(call, following),
        "Next and decide": read,
        "Failsafe": partial(call, "/failsafe/"),
        "Dashboard, 30 days": partial(call, f"/programme/{site.pk}/"),
        "Dashboard, a year": partial(call, f"/programme/{site.pk}/?since={year}"),
        "Closed unread": partial(call, f"/programme/{site.pk}/closed/"),
    }
    results = {name: seconds(one) for name, one in work.items()}
    connection.creation.destroy_test_db(own_name, verbosity=0)
    return results


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [10_000, 1_000_000]
    columns = [measure(size) for size in sizes]
    print(f"{'Milliseconds':24}", *(f"{size:>10,}" for size in sizes), "     Ratio")
    for name in columns[0]:
        cells = (f"{column[name] * 1000:10.0f}" for column in columns)
        print(f"{name:24}", *cells, f"{columns[-1][name] / columns[0][name]:10.1f}")
