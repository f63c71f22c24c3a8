"""Fifty readers at once, while real eyes are uploaded and scored."""

import io
import itertools
import os
import random
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from uuid import uuid4
from zipfile import ZipFile

import requests
from PIL import Image

from benchmarks.scale import files
from benchmarks.scale.eyes import PROGRAMME, READERS, SITES
from benchmarks.scale.installations import Client, Installation, checked, parser, row
from tests.support.server import eventually


class Crowd:
    def __init__(self, installation: Installation, seconds: float, pause: float) -> None:
        self.installation, self.pause = installation, pause
        self.ends = time.monotonic() + seconds
        self.times: dict[str, list[float]] = defaultdict(list)
        self.errors: list[str] = []
        self.given: list[tuple[int, str]] = []

    def repeat(self, work: Callable[[], object]) -> None:
        while time.monotonic() < self.ends:
            try:
                work()
            except requests.RequestException as error:
                self.errors.append(str(error))

    def timed(self, name: str, send: Callable[..., requests.Response], path: str, **fields):
        response = send(path, **fields)
        self.times[name].append(1000 * response.elapsed.total_seconds())
        return response

    def read(self, client: Client) -> None:
        """They all want the head of one list."""
        scan = self.timed("Next case", client.post, "/api/v1/worklist/next/").json()
        pk, installation = scan["id"], self.installation
        self.given.append((pk, scan["stage"]))
        if pk <= installation.count:
            files.lend(installation.home, installation.facts["specimen"], pk)
        self.timed("Its page", client.get, f"/scans/{pk}/")
        self.timed("Four slices", client.get, f"/scans/{pk}/slices/0?count=4")
        time.sleep(random.uniform(0, 2 * self.pause))
        self.timed("Decision", client.post, f"/api/v1/scans/{pk}/reviews/", decision="abnormal")
        if random.random() < 0.1:
            self.timed("Worklist", client.get, "/worklist/")

    def upload(self, client: Client, eyes: "itertools.cycle[Path]") -> None:
        sent = {"files": {"file": ("eye.zip", unique_copy(next(eyes)))}}
        fields = {"site": SITES[PROGRAMME][0], "patient_id": uuid4().hex}
        upload = checked(client.send("POST", "/api/v1/uploads/", data=fields, **sent)).json()
        started = time.perf_counter()

        def is_scored() -> bool:
            time.sleep(0.4)
            items = client.get(f"/api/v1/uploads/{upload['id']}/").json()["items"]
            scans = (client.get(f"/api/v1/scans/{item['scan']}/").json() for item in items)
            return any(scan["score"] is not None for scan in scans)

        eventually(is_scored)
        self.times["Upload to scored"].append(1000 * (time.perf_counter() - started))


def unique_copy(eye: Path) -> bytes:
    """A zip with a few pixels of one B-scan changed, so that it is no duplicate."""
    paths, buffer = sorted(eye.iterdir(), key=lambda path: path.stat().st_size), io.BytesIO()
    slices = [path for path in paths if path.suffix != ".xml"]
    with ZipFile(buffer, "w") as archive:
        for path in paths:
            if path != slices[len(slices) // 2]:
                archive.write(path, path.name)
                continue
            with Image.open(path) as image, archive.open(path.name, "w") as member:
                noise = Image.frombytes("L", (8, 1), os.urandom(8))
                image.paste(noise, (image.width // 2, image.height - 1))
                image.save(changed := io.BytesIO(), image.format)
                member.write(changed.getvalue())
    return buffer.getvalue()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seconds", type=float, default=60)
    arguments.add_argument("--pause", type=float, default=0, help="mean seconds spent on an eye")
    options = arguments.parse_args()
    exports = Path(os.environ["OCT_TRIAGE_DATA"], "heyex-xml").rglob("*.xml")
    eyes = itertools.cycle(sorted(path.parent for path in exports))
    installation = Installation(options.folder, options.scans)
    with installation.running("serve"), ThreadPoolExecutor(READERS + 1) as pool:
        admin = installation.client("national")
        Crowd(installation, 0, 0).upload(admin, eyes)  # The worker is now ready.
        crowd = Crowd(installation, options.seconds, options.pause)
        readers = (installation.client(f"reader-{n + 1}") for n in range(READERS))
        work = [partial(crowd.upload, admin, eyes), *(partial(crowd.read, one) for one in readers)]
        list(pool.map(crowd.repeat, work))
    row("Milliseconds", "Count", "Median", "Longest")
    for name, times in crowd.times.items():
        row(name, str(len(times)), statistics.median(times), max(times))
    twice = sum(count > 1 for count in Counter(crowd.given).values())
    print(f"Errors: {len(crowd.errors)}", *crowd.errors[:10], sep="\n")
    print(f"Scans given out twice for one reading: {twice}")
    sys.exit(bool(crowd.errors or twice))


if __name__ == "__main__":
    main()
