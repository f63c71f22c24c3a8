"""How the monitoring and thresholds pages and jobs scale with the number of scans.

    python -m benchmarks.oversight 10000 1000000

Each size gets a new SQLite database with two years of simulated scans, of which the newest 1% wait.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

import django
import numpy as np

os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings", DATABASE_URL="", CELERY_BROKER_URL="")
django.setup()

from django.conf import settings  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection, models, transaction  # noqa: E402

from tests.factories import make_user, signed_in  # noqa: E402
from tests.feedback import read_scan, use_model  # noqa: E402
from triage import calibration, proposals, upkeep  # noqa: E402
from triage.audit import COMMAND_LINE  # noqa: E402
from triage.models import Day, Scan, Site, Tier  # noqa: E402

DAYS = 730


def repeat(row: models.Model, **varied: list) -> None:
    """Copy a row in SQL, which is many times quicker than through the ORM."""
    table, columns = row._meta.db_table, [field.column for field in row._meta.concrete_fields]
    kept = ", ".join(f'"{column}"' for column in columns if column not in varied)
    sql = (
        f"INSERT INTO {table} ({', '.join(varied)}, {kept}) "
        f"SELECT {'%s, ' * len(varied)} {kept} FROM {table} WHERE id = {row.pk}"
    )
    with connection.cursor() as cursor:
        cursor.executemany(sql, zip(*varied.values(), strict=True))


@transaction.atomic
def populate(first: Scan, count: int) -> None:
    rng = np.random.default_rng(0)
    ids, is_sick = list(range(first.pk + 1, first.pk + count + 1)), rng.random(count) < 0.15
    scores = (rng.normal(3, 1.2, count) + is_sick * rng.gamma(6, 1, count)).tolist()
    bands = [first.threshold.cutoffs.band(score) for score in scores]
    start = datetime.now(UTC).replace(tzinfo=None) - timedelta(DAYS)
    times = [start + timedelta(DAYS * index / count) for index in range(count)]
    read = count - count // 100
    repeat(first.patient, id=ids)
    repeat(first.score, id=ids, scan_id=ids, value=scores)
    decisions = np.where(is_sick, "abnormal", "normal").tolist()
    repeat(first.review, id=ids[:read], scan_id=ids[:read], decision=decisions[:read])
    repeat(
        first,
        id=ids,
        patient_id=ids,
        score_id=ids,
        first_score_id=ids,
        review_id=ids[:read] + [None] * (count - read),
        is_open=[index >= read for index in range(count)],
        band=[band.value for band in bands],
        first_band=[band.value for band in bands],
        tier=[Tier[band.name].value for band in bands],
        rank=[-score for score in scores],
        received_at=[str(moment) for moment in times],
    )
    days = [Day(stream=first.stream, date=day) for day in {moment.date() for moment in times}]
    Day.objects.bulk_create(days, ignore_conflicts=True)


def seconds(work: Callable[[], object], times: int = 1) -> float:
    taken = []
    for _ in range(times):
        started = time.process_time()
        work()
        taken.append(time.process_time() - started)
    return statistics.median(taken)


def measure(count: int) -> dict[str, float]:
    connection.close()
    connection.settings_dict["NAME"] = settings.HOME / f"{count}.sqlite3"
    call_command("migrate", verbosity=0)
    site = Site.objects.create(name="Clinic")
    admin = make_user("admin", "admin", site)
    use_model(site)
    first = read_scan(admin, site, 1, "normal", device="Simulated")
    populate(first, count)
    while Day.objects.filter(is_stale=True).exists():
        upkeep.run()
    stream, client = first.stream, signed_in(admin)

    def get(page: str) -> None:
        assert client.get(page, SERVER_NAME="localhost").status_code == 200

    pages = ["/worklist/", "/models/", f"/thresholds/{stream.pk}/", f"/monitoring/{stream.pk}/"]
    results = {page: seconds(partial(get, page), 5) for page in pages}
    stream.days.filter(pk=stream.days.order_by("date").last().pk).update(is_stale=True)
    results["Upkeep after a change"] = seconds(upkeep.run)
    results["Proposing"] = seconds(
        lambda: proposals.propose(COMMAND_LINE, stream, proposals.Aims())
    )
    newest = stream.proposals.last().pk
    results["Activating"] = seconds(lambda: calibration.activate(COMMAND_LINE, stream, newest))
    return results


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [10_000, 1_000_000]
    columns = [measure(size) for size in sizes]
    print(f"{'CPU milliseconds':24}", *(f"{size:>10,}" for size in sizes), "     Ratio")
    for name in columns[0]:
        cells = (f"{column[name] * 1000:10.0f}" for column in columns)
        print(f"{name:24}", *cells, f"{columns[-1][name] / columns[0][name]:10.1f}")
