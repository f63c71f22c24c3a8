"""Scans arrive, two workers score them and readers decide, while processes are killed at random."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from copy import copy
from http.client import HTTPException
from urllib.error import HTTPError

from tests.faults import invariants, scans
from tests.faults.injectors import HARMS, MISSED
from tests.support.server import eventually

READERS = 4
SCANS_A_HARM = 40
"""Harms go by progress, not by the clock, so a slow machine meets as many as a fast one."""
SECOND_WORKER = "second worker killed"


class Soak:
    def __init__(self, rig, size, seed):
        self.rig, self.size, self.random = rig, size, random.Random(seed)
        self.harms, self.refusals = Counter(), []
        # Uploads keep pace with the harms, so that every harm finds work of each kind.
        self.may_send = self.most_ahead = min(60, size // 6)
        self.over = threading.Event()

    def run(self):
        """The counts, once the promise has been checked."""
        rig, began = self.rig, time.monotonic()
        harms, holds = self._plan()
        readers = [rig.as_reader(f"reader-{index}") for index in range(READERS)]
        with ThreadPoolExecutor(READERS + 1) as pool, ExitStack() as self.second:
            self.second.enter_context(rig.second_worker())
            self.clients = [pool.submit(self._read, reader) for reader in readers]
            self.clients.append(pool.submit(self._send))
            try:
                for harm in harms:
                    self.may_send = min(holds) + self.most_ahead
                    held = self._wait_for(lambda: self._in_the_model(holds))[0]
                    self._do(harm)
                    holds.pop(held).unlink()
                self.may_send = self.size
                self._wait_for(self.clients[-1].done)
            finally:
                self.over.set()
            for client in self.clients:
                client.result()
            failed = invariants.check(rig)
        return self._counts(failed) | {"seconds": round(time.monotonic() - began)}

    def _plan(self):
        """Each kind of harm comes once before any comes again."""
        kinds = [*HARMS, SECOND_WORKER]
        count = max(self.size // SCANS_A_HARM, len(kinds))
        harms = [one for _ in range(count) for one in self.random.sample(kinds, len(kinds))]
        # Scoring is so quick that a harm would otherwise seldom find a scan in the model.
        chosen = self.random.sample(range(self.size), count)
        holds = {number: self.rig.switches / f"hold-soak-{number}" for number in chosen}
        for hold in holds.values():
            hold.touch()
        return harms[:count], holds

    def _in_the_model(self, numbers):
        begun = {event.name for event in self.rig.events("began")}
        return [number for number in sorted(numbers) if f"soak-{number}" in begun]

    def _wait_for(self, check):
        def unless_a_client_failed():
            for client in filter(Future.done, self.clients):
                client.result()
            return check()

        return eventually(unless_a_client_failed)

    def _do(self, harm):
        if harm == SECOND_WORKER:
            self.second.close()
            self.second.enter_context(self.rig.second_worker())
        elif HARMS[harm](self.rig) == MISSED:
            return
        self.harms[harm] += 1

    def _send(self):
        """As a device does, it sends a scan again until it is acknowledged."""
        device = copy(self.rig)
        while (sent := len(self.rig.accepted)) < self.size and not self.over.is_set():
            if sent < self.may_send:
                name = f"soak-{sent}"
                self._ask(device.accept, scans.png(name), name)
            else:
                time.sleep(0.05)

    def _read(self, reader):
        while not self.over.wait(0.2):
            if scan := self._ask(reader.next_scan):
                self._ask(reader.decide, scan["id"])

    def _ask(self, request, *arguments):
        """Any answer but success, a broken connection or a stated outage is a fault."""
        # The server has another port after each start.
        request.__self__.url = eventually(lambda: self.rig.url)
        try:
            return request(*arguments)
        except HTTPError as error:
            assert error.status == 503, f"{error.url}: {error.read()}"  # noqa: PT017
            self.refusals.append("answered 503")
        except (OSError, HTTPException):
            self.refusals.append("cut off")
        time.sleep(0.2)

    def _counts(self, failed):
        rig = self.rig
        return {
            "uploads acknowledged": len(rig.accepted),
            "uploads stored without an acknowledgement": rig.count("triage_upload") - self.size,
            "uploads visibly failed": failed["uploads"],
            "scans": rig.count("triage_scan"),
            "scans scored once": rig.count("triage_score"),
            "scans visibly failed": failed["scans"],
            "scorings begun": len(rig.events("began")),
            "decisions acknowledged": len(rig.decided),
            "decisions stored": rig.count("triage_review"),
            **{f"requests {how}": self.refusals.count(how) for how in ("answered 503", "cut off")},
            "harms": self.harms.total(),
            **self.harms,
        }
