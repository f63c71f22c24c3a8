"""From upload to ranked against bare scoring, and two one-core workers against one.

    .ci/with-servers python -m benchmarks.throughput HEYEX_EXPORT_FOLDER

Without `.ci/with-servers` it uses the embedded database and broker. Every upload is that eye with
one pixel changed, so that none is a duplicate. The two sides of each ratio take turns.
"""

import argparse
import io
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from zipfile import ZipFile

import psycopg
from PIL import Image

from scoring.readers import read
from scoring.scorer import Scorer
from tests.support.databases import own_database
from tests.support.server import COMMAND, Server

RANKED = "SELECT count(score_id) FROM triage_scan"


def zips_of(eye):
    files = {path.name: path.read_bytes() for path in sorted(eye.iterdir())}
    changed = [name for name in files if name.endswith(".tif")][len(files) // 2]
    for number in count():
        image, tiff, archive = Image.open(eye / changed), io.BytesIO(), io.BytesIO()
        image.putpixel((number % 256, number // 256), (201, 201, 201))
        image.save(tiff, "TIFF", compression="tiff_lzw")
        with ZipFile(archive, "w") as members:
            for name, content in (files | {changed: tiff.getvalue()}).items():
                members.writestr(name, content)
        yield archive.getvalue()


@contextmanager
def installation(*command):
    """With a way to ask its database one number, which disturbs it less than asking the API."""
    with tempfile.TemporaryDirectory() as folder, own_database(None, migrated=False) as environment:
        server = Server(Path(folder, "home"), environment)
        server.token = server.add_token()
        if environment["DATABASE_URL"]:
            database = psycopg.connect(environment["DATABASE_URL"], autocommit=True)
        else:
            database = sqlite3.connect(server.home / "database.sqlite3")
        try:
            server.start(*command)
            with closing(database):
                yield server, lambda query: database.execute(query).fetchone()[0]
        finally:
            server.stop()


def wait_for(ask, ranked, pause):
    deadline = time.monotonic() + 600
    while ask(RANKED) < ranked:
        assert time.monotonic() < deadline, "The scans were not ranked."
        time.sleep(pause)
    return time.perf_counter()


def latency(eye, rounds):
    scorer, zips, bare, whole = Scorer(), zips_of(eye), [], []
    with installation() as (server, ask):
        for done in range(1, rounds + 3):
            content = next(zips)
            start = time.perf_counter()
            server.upload(content)
            whole.append(wait_for(ask, done, 0.004) - start)
            time.sleep(0.3)
            start = time.perf_counter()
            scorer.assess(next(read(eye)).volume)
            bare.append(time.perf_counter() - start)
            time.sleep(0.3)
        assert all(scan["score"] for scan in server.api("worklist/")["results"])
        stored = {
            part: sum(path.stat().st_size for path in (server.home / part).glob("*/*")) / done / 1e6
            for part in ("originals", "pixels", "maps", "examinations")
        }
    # The first two load the model and start the reader.
    whole, bare = median(whole[2:]), median(bare[2:])
    print(f"Upload to ranked {whole:.3f} s, bare scoring {bare:.3f} s: {whole / bare:.2f}x")
    print("MB stored for each eye:", ", ".join(f"{part} {mb:.2f}" for part, mb in stored.items()))


@contextmanager
def worker(server, core):
    process = subprocess.Popen(
        ["taskset", "--cpu-list", str(core), *COMMAND, "run", "scoring"],
        env=server.environment,
        stdout=subprocess.DEVNULL,
    )
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def rate(zips, cores, eyes_each):
    """Eyes a second through a backlog, from when every worker is warm."""
    warm, eyes = 6 * len(cores), eyes_each * len(cores)
    with installation("run", "web") as (server, ask), ExitStack() as workers:
        for _ in range(warm + eyes + len(cores)):
            server.upload(next(zips))
        for core in cores:
            workers.enter_context(worker(server, core))
        start = wait_for(ask, warm, 0.02)
        return eyes / (wait_for(ask, warm + eyes, 0.02) - start)


def scaling(eye, rounds, eyes_each):
    cores, zips = sorted(os.sched_getaffinity(0))[:2], zips_of(eye)
    rates = [[rate(zips, cores[:used], eyes_each) for used in (1, 2)] for _ in range(rounds)]
    one, two = map(median, zip(*rates, strict=True))
    print(f"Eyes a second: one worker {one:.2f}, two {two:.2f}: {two / one:.2f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("eye", type=Path)
    parser.add_argument("--uploads", type=int, default=21, help="for the latency; 0 skips it")
    parser.add_argument("--rounds", type=int, default=3, help="for the workers; 0 skips them")
    parser.add_argument("--eyes", type=int, default=40, help="for each worker in a round")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    if options.uploads:
        latency(options.eye, options.uploads)
    if options.rounds:
        scaling(options.eye, options.rounds, options.eyes)


if __name__ == "__main__":
    main()
