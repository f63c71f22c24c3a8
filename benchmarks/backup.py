"""The speed and memory of `backup` and `restore`, against plain tools on the same data.

    python -m benchmarks.backup [--eyes N] [--slices N] [--entries N]
    .ci/with-servers python -m benchmarks.backup

The plain backup is `cp` and `sync` of the home, with `pg_dump` on PostgreSQL. The plain restore is
the same, with `pg_restore`, and then `verify`, with which `restore` ends too.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from tests.support.databases import own_database
from tests.support.server import COMMAND, Server

BATCH_ROWS = 10_000


def populate(eyes: int, slices: int, entries: int) -> None:
    """In a process of its own, whose memory is then not counted with that of the commands."""
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "triage.config.settings"
    django.setup()
    import numpy as np

    from scoring.detectors.manifest import read_manifest
    from tests.support.factories import give_score, make_scan, receive
    from triage import storage
    from triage.audit import hash_chain
    from triage.core import sequences
    from triage.inference import registry
    from triage.models import AuditEntry, Scan, Site
    from triage.operations import installation
    from triage.operations.backup import table_load

    installation.prepare()
    registry.starter()
    site, random = Site.objects.get(), np.random.default_rng(0)
    shape = (slices, 496, 512) if slices > 1 else (1, 16, 16)
    for _ in range(eyes):
        pixels = random.integers(0, 64, shape, dtype=np.uint8)
        receive(site, pixels.tobytes())
        scan = give_score(make_scan(site, slices=slices), 1, manifest=read_manifest())
        Scan.objects.filter(pk=scan.pk).update(pixels_checksum=storage.save_pixels(pixels))
        storage.save_maps(scan.score, np.zeros(shape, np.float16))

    last, columns = hash_chain.head(), [*hash_chain.HASHED.split(", "), "position", "digest"]
    with table_load.one_transaction():
        for first in range(last.position + 1, entries + 1, BATCH_ROWS):
            lines = io.BytesIO()
            for n in range(first, min(first + BATCH_ROWS, entries + 1)):
                at = datetime(2026, 1, 1) + timedelta(seconds=n * 3.000001)
                details = json.dumps({"band": "low", "score": n / 7} if n % 5 == 0 else {})
                rest = [site.pk, None, f"reader-{n % 50}", "10.0.0.1", "scan.view"]
                rest += [n // 20, n // 10, None, "a" * 64, 1, details]
                last = hash_chain.Head(n, hash_chain.digest_of(n, last.digest, [n, at, *rest]))
                lines.write(json.dumps([n, str(at), *rest, *last]).encode() + b"\n")
            lines.seek(0)
            table_load.load(AuditEntry, columns, lines)
        sequences.raise_to({hash_chain.TABLE: last.position})


def run(place: Server, *command: object) -> tuple[float, float]:
    """Seconds, and megabytes of memory at most."""
    os.sync()
    start = time.perf_counter()
    arguments = list(map(str, command))
    process = subprocess.Popen(arguments, env=place.environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def compare(folder: Path, source: Server, target: Server, plain: Server) -> None:
    run(source, "cp", "-r", source.home, plain.home)
    copy = 'cp -r "$0" "$1" && sync -f "$1"'
    copying = dumping = loading = run(source, "sh", "-c", copy, source.home, folder / "copy")[0]
    if url := source.environment.get("DATABASE_URL"):
        dump, into = folder / "dump", plain.environment["DATABASE_URL"]
        dumping = copying + run(source, "pg_dump", "--format=custom", f"--file={dump}", url)[0]
        loading = copying + run(plain, "pg_restore", f"--dbname={into}", dump)[0]
    loading += run(plain, *COMMAND, "verify")[0]
    first = folder / "first"
    for name, against, place, arguments in [
        ("backup", dumping, source, ["backup", first]),
        ("backup --reuse", dumping, source, ["backup", folder / "second", "--reuse", first]),
        ("restore", loading, target, ["restore", first]),
    ]:
        seconds, megabytes = run(place, *COMMAND, *arguments)
        ratio = f"{seconds / against:.1f}x the plain way's {against:.2f} s"
        print(f"{name}: {seconds:.1f} s, {ratio}; {megabytes:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--eyes", type=int, default=3)
    parser.add_argument("--slices", type=int, default=49, help="1 gives tiny files")
    parser.add_argument("--entries", type=int, default=1000)
    sizes = tuple(vars(parser.parse_args()).values())
    with (
        tempfile.TemporaryDirectory() as folder,
        own_database(None, migrated=False) as first,
        own_database(None, migrated=False) as second,
        own_database(None, migrated=False) as third,
    ):
        homes = {"source": first, "target": second, "plain": third}
        places = [Server(Path(folder, name), settings) for name, settings in homes.items()]
        filling = f"from benchmarks.backup import populate; populate{sizes}"
        run(places[0], sys.executable, "-c", filling)
        compare(Path(folder), *places)


if __name__ == "__main__":
    main()
