"""The reading station in Chromium, against `oct-triage serve` on loopback.

    python -m benchmarks.viewer [CASES]

Every case is a copy of one synthetic 128-slice cube. An image counts as shown when the frame that
holds it has been drawn. Memory is read on Linux.
"""

import os
import statistics
import sys
from pathlib import Path

import django

os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings", DATABASE_URL="", CELERY_BROKER_URL="")
django.setup()

from django.conf import settings
from django.db import transaction
from playwright.sync_api import Page

from scoring.phantom import Finding
from tests.support import chromium
from tests.support.factories import eye, receive, run_jobs, zipped
from tests.support.server import Server
from triage import storage
from triage.models import Patient, Scan, Site
from triage.operations import installation

PASSWORD = "a phrase for this benchmark"
SLICES, OPENINGS, UNHURRIED_CASES, MEMORY_EVERY = 128, 10, 10, 50
SCREENS = ((1366, 768), (1920, 1080))

SHOWN = "performance.getEntriesByName('shown')[0]"
UNLOCKED = "#verdicts:enabled"
NOTE_KEYS = "addEventListener('keydown', (event) => (window.pressed = event.timeStamp), true)"
SCROLL = """async (slices) => {
    const [pane, times] = [document.getElementById("main-pane"), []];
    for (let step = 0; step <= 2 * (slices - 1); step++) {
        times.push(await new Promise(requestAnimationFrame));
        pane.dispatchEvent(new WheelEvent("wheel", { deltaY: step < slices - 1 ? 100 : -100 }));
    }
    return times.slice(1).map((time, step) => time - times[step]);
}"""


def populate(cases: int) -> Scan:
    installation.prepare()
    site = Site.objects.get()
    receive(site, zipped(eye(1, Finding.DRUSEN, SLICES)))
    run_jobs()
    first = Scan.objects.get()
    with transaction.atomic():
        for number in range(cases):
            copy(first, f"COPY-{number}")
    return first


def copy(first: Scan, identifier: str) -> None:
    scan = Scan.objects.get(pk=first.pk)
    score = scan.score
    scan.pk = score.pk = None
    scan._state.adding = score._state.adding = True
    scan.patient = Patient.objects.create(site=scan.site, identifier=identifier)
    scan.score = first.score
    scan.save()
    score.scan = scan
    score.save()
    Scan.objects.filter(pk=scan.pk).update(score=score, first_score=score)
    maps = settings.HOME / storage.maps_name(score)
    maps.parent.mkdir(exist_ok=True)
    maps.hardlink_to(settings.HOME / storage.maps_name(first.score))


class Requests:
    def __init__(self, page: Page) -> None:
        self.page, self.count = page, 0
        page.on("request", self._note)

    def _note(self, _: object) -> None:
        self.count += 1

    def wait_for_quiet(self) -> None:
        self.page.locator(UNLOCKED).wait_for()
        before = None
        while before != self.count:
            before = self.count
            self.page.wait_for_timeout(500)


def report(name: str, times: list[float]) -> None:
    median, slow = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")
    print(f"{name}: median {median:.0f} ms, 95% within {slow[-1]:.0f}, worst {max(times):.0f}")


def time_opening(page: Page, url: str) -> float:
    page.goto(url, wait_until="commit")
    return page.wait_for_function(f"() => {SHOWN}?.startTime", polling=200).json_value()


def time_deciding(page: Page) -> float:
    page.locator(UNLOCKED).wait_for()
    page.keyboard.press("a")
    since = f"() => {SHOWN}.startTime > pressed && {SHOWN}.startTime - pressed"
    return page.wait_for_function(since, polling=200).json_value()


def scroll(page: Page, requests: Requests) -> None:
    for width, height in SCREENS[::-1]:
        page.set_viewport_size({"width": width, "height": height})
        page.keyboard.press("Home")
        requests.wait_for_quiet()
        before, gaps = requests.count, page.evaluate(SCROLL, SLICES)
        dropped = sum(max(0, round(gap * 60 / 1000) - 1) for gap in gaps)
        result = f"{dropped} of {len(gaps)} frames dropped, {requests.count - before} requests"
        print(f"Scrolling at {width}x{height}: {result}")


def memory(page: Page) -> str:
    """Resident memory is read first, so it includes garbage as a reader's browser would."""
    browser = page.context.browser.new_browser_cdp_session()
    processes = browser.send("SystemInfo.getProcessInfo")["processInfo"]
    renderers = (Path(f"/proc/{one['id']}/statm") for one in processes if one["type"] == "renderer")
    resident = max(int(file.read_text().split()[1]) for file in renderers) * os.sysconf(
        "SC_PAGESIZE"
    )
    tab = page.context.new_cdp_session(page)
    tab.send("HeapProfiler.collectGarbage")
    page.wait_for_timeout(200)
    heap, nodes = tab.send("Runtime.getHeapUsage"), tab.send("Memory.getDOMCounters")["nodes"]
    live = heap["usedSize"] + heap["backingStorageSize"]
    return f"{live / 1e6:.0f} MB live, {resident / 1e6:.0f} MB resident, {nodes} DOM nodes"


def measure(page: Page, url: str, cases: int) -> None:
    requests, openings = Requests(page), []
    for _ in range(OPENINGS + 1):
        openings.append(time_opening(page, url))
        requests.wait_for_quiet()
    print(f"Worst slice, first opening: {openings[0]:.0f} ms")
    report("Worst slice, later openings", openings[1:])
    scroll(page, requests)
    page.evaluate(NOTE_KEYS)
    times = []
    for case in range(1, cases + 1):
        times.append(time_deciding(page))
        if case <= UNHURRIED_CASES or case % MEMORY_EVERY == 0:
            requests.wait_for_quiet()
        if case == UNHURRIED_CASES or case % MEMORY_EVERY == 0:
            print(f"After {case} cases: {memory(page)}", flush=True)
    report("Next eye, once it is prefetched", times[:UNHURRIED_CASES])
    report("Next eye, deciding as soon as the keys unlock", times[UNHURRIED_CASES:])


def main(cases: int = 200) -> None:
    first = populate(cases + 1)
    print(f"{first.slices} slices of {first.rows} rows and {first.columns} columns")
    server = Server(settings.HOME, {"DJANGO_SETTINGS_MODULE": "triage.config.settings"})
    try:
        server.start()
        server.run("user", "add", "reader", "--role=reader", stdin=PASSWORD)
        with chromium.open_page() as page:
            chromium.sign_in(page, server.url, "reader", PASSWORD)
            # The workers take some seconds to start, on the same cores.
            page.wait_for_timeout(10_000)
            measure(page, f"{server.url}scans/{first.pk}/", cases)
    finally:
        server.stop()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
