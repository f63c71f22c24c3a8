"""Throughput of `oct-triage import` as a share of bare `oct-triage score`, on the same files.

    python -m benchmarks.bulk_import [--eyes 120] [--bscans 3000] [--rounds 3]

Both are timed as whole commands, in turns. The import starts on an empty, migrated home.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from scoring.phantom import Finding, generate_eye, write_export

COMMAND = [sys.executable, str(Path(__file__).parent.parent / "manage.py")]
FINDINGS = (None, None, None, Finding.DRUSEN, Finding.CYSTS)


def write_study(folder: Path, eyes: int, bscans: int) -> None:
    """Each scan is shifted, so that none is a duplicate."""
    drawn = [generate_eye(seed, finding, slices=49) for seed, finding in enumerate(FINDINGS)]
    for index in range(eyes):
        eye = drawn[index % len(drawn)]
        (export := folder / "eyes" / str(index)).mkdir(parents=True)
        identity = replace(eye.identity, patient_id=str(index))
        write_export(replace(eye, pixels=np.roll(eye.pixels, index, 2), identity=identity), export)
    (folder / "bscans").mkdir()
    for index in range(bscans):
        pixels = drawn[index % len(drawn)].pixels[index % 49]
        image = Image.fromarray(np.roll(pixels, index // 49, 1))
        image.save(folder / "bscans" / f"{index}.jpeg", quality=90)


def timed(home: Path, *arguments: object, check: bool = True) -> tuple[float, float]:
    """Seconds of wall clock and of CPU."""
    environment = {**os.environ, "OCT_TRIAGE_HOME": str(home)}
    environment.pop("DATABASE_URL", None)
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(
        [*COMMAND, *map(str, arguments)], env=environment, check=check, capture_output=True
    )
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(name: str, count: int, rounds: int, *arguments: object) -> None:
    runs = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as home:
            timed(Path(home), "migrate")
            runs.append(
                [*timed(Path(home), "score", *arguments), *timed(Path(home), "import", *arguments)]
            )
    score, score_cpu, imported, import_cpu = map(statistics.median, zip(*runs, strict=True))
    print(
        f"{count} {name}: score {count / score:.1f}/s, import {count / imported:.1f}/s, "
        f"share {score / imported:.0%} (CPU {score_cpu:.1f} s and {import_cpu:.1f} s)",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eyes", type=int, default=120)
    parser.add_argument("--bscans", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_study(folder, options.eyes, options.bscans)
        if options.eyes:
            compare("eyes", options.eyes, options.rounds, folder / "eyes")
        if options.bscans:
            compare("B-scans", options.bscans, options.rounds, folder / "bscans", "--each-image")


if __name__ == "__main__":
    main()
