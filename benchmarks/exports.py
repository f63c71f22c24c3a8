"""The speed and memory of exports, as ratios.

    python -m benchmarks.exports
    .ci/with-servers python -m benchmarks.exports

Each is fetched through the API by an admin, whose export is screened for blind reading. The trail
is that of benchmarks.scale. Label Studio is not run: its figure is from an earlier run.
"""

import os
import statistics
import time
import tracemalloc

import django

os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings")
django.setup()

from django.db import connection
from django.test.utils import setup_test_environment

from benchmarks.scale import simulation
from tests.support.factories import with_token
from triage.models import Action, User

ROWS, FEWER_ROWS = 100_000, 10_000
LABEL_STUDIO_SECONDS = 155


def main() -> None:
    setup_test_environment()
    connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
    simulation.populate(ROWS // len(simulation.STEPS))
    client = with_token(User.objects.get(username="national"))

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
    growth = peak("csv") / peak("csv", action=Action.SCAN_SCORE)
    print(f"Peak memory for CSV: {growth:.2f}x that of {FEWER_ROWS:,} rows")


if __name__ == "__main__":
    main()
