"""A bucket against a folder, with SeaweedFS on loopback. Needs `weed` on PATH.

    python -m benchmarks.storage

Each round takes a new synthetic eye through both stores in turn. The figures are medians.
"""

import os
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import django

os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings", DATABASE_URL="", CELERY_BROKER_URL="")
django.setup()

import numpy as np
from django.test import Client, override_settings

from tests.support import s3
from tests.support.factories import eye, make_user, receive, run_jobs, signed_in, zipped
from triage import storage
from triage.models import Scan, Site
from triage.operations import installation

ROUNDS, SLICES = 7, 49
Times = dict[str, list[float]]


def timed(times: list[float], work: Callable[[], object]) -> None:
    start = time.perf_counter()
    work()
    times.append(time.perf_counter() - start)


def get(client: Client, path: str) -> None:
    assert client.get(path, HTTP_HOST="localhost").status_code == 200


def one_round(times: Times, site: Site, client: Client, content: bytes) -> Scan:
    timed(times["Upload to ranked"], lambda: (receive(site, content), run_jobs()))
    scan = Scan.objects.latest("pk")
    assert scan.score
    for first in range(0, SLICES - 16, 4):
        for what, path in {
            "One slice": f"slices/{first}",
            "16 slices": f"slices/{first}?count=16",
            "One heatmap": f"heat/{scan.score_id}/{first}",
        }.items():
            timed(times[what], partial(get, client, f"/scans/{scan.pk}/{path}"))
    return scan


def main() -> None:
    installation.prepare()
    site, volume = Site.objects.get(), eye(slices=SLICES)
    client = signed_in(make_user("reader", "reader", site))
    folder, bucket = defaultdict(list), defaultdict(list)
    # One database serves both stores here.
    storage.check_once = lambda: None
    with s3.running() as server:
        os.environ.update(environment := server.environment())
        names = [name for name in environment if name.startswith("OCT_TRIAGE_S3_")]
        on_s3 = {name.removeprefix("OCT_TRIAGE_"): environment[name] for name in names}
        for index in range(2 * ROUNDS + 2):
            pixels = np.roll(volume.pixels, index, axis=2)
            content = zipped(eye(slices=SLICES, pixels=pixels))
            times, changed = (bucket, on_s3) if index % 2 else (folder, {})
            with override_settings(**changed):
                # The first round loads the model and connects.
                scan = one_round(times if index > 1 else defaultdict(list), site, client, content)
                stored = storage.pixels_name(scan.pixels_checksum), storage.maps_name(scan.score)
                sizes = [len(content), *map(storage.size, stored)]
    for what in folder:
        near, far = (statistics.median(times[what]) * 1000 for times in (folder, bucket))
        print(f"{what}: folder {near:.1f} ms, S3 {far:.1f} ms, {far / near:.2f}x")
    print("Original, pixels and maps, in MB:", *(f"{size / 1e6:.1f}" for size in sizes))


if __name__ == "__main__":
    main()
