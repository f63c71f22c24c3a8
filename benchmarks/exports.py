"""The speed and memory of exports, as ratios.

    python -m benchmarks.exports
    .ci/with-servers python -m benchmarks.exports

Each is fetched through the API by an admin, whose export is screened for blind reading. Every entry
is a decision on a scan of its own. Label Studio is not run: its figure is from an earlier run.
"""

import statistics
import time
import tracemalloc

from django.core.management.color import no_style
from django.db import connection, transaction
from django.test.utils import setup_test_environment

from benchmarks.worklist import FIRST, multiply  # It sets Django up, so must come first.
from tests.factories import make_scan, make_user, with_token
from tests.feedback import decide
from triage.models import Action, AuditEntry, Site

ROWS, FEWER_ROWS = 100_000, 10_000
LABEL_STUDIO_SECONDS = 155


@transaction.atomic
def populate(site: Site) -> None:
    scan = make_scan(site, 9)
    decide(make_user("reader", "reader", site), scan, "abnormal")
    multiply(scan, ROWS)
    entry = AuditEntry.objects.get(action=Action.REVIEW)
    actor = f"CASE WHEN n < {FIRST + FEWER_ROWS} THEN 'early' ELSE 'late' END"
    multiply(entry, ROWS, scan_ref="n", position="n", actor=actor)
    for statement in connection.ops.sequence_reset_sql(no_style(), [AuditEntry]):
        connection.cursor().execute(statement)


def main() -> None:
    setup_test_environment()
    connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
    populate(site := Site.objects.create(name="Simulated"))
    connection.cursor().execute("ANALYZE")
    client = with_token(make_user("admin", "admin", site))

    def fetch(form: str, **filters: str) -> float:
        start = time.perf_counter()
        response = client.get(f"/api/v1/audit/export.{form}", filters)
        assert sum(map(len, response.streaming_content)) > FEWER_ROWS
        return time.perf_counter() - start

    def peak(form: str, **filters: str) -> int:
        tracemalloc.start()
        fetch(form, **filters)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    seconds = statistics.median(fetch("csv") for _ in range(3))
    print(f"{connection.vendor}, {ROWS:,} rows of CSV: {seconds:.2f} s")
    print(f"{LABEL_STUDIO_SECONDS / seconds:.0f}x as fast as Label Studio's earlier figure")
    for form in ("xlsx", "ndjson"):
        print(f"{form}: {fetch(form) / seconds:.1f}x the time of CSV", flush=True)
    growth = peak("csv") / peak("csv", actor="early")
    print(f"Peak memory for CSV: {growth:.2f}x that of {FEWER_ROWS:,} rows")


if __name__ == "__main__":
    main()
