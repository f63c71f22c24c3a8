"""Simulated installations, kept between runs and driven over HTTP."""

import argparse
import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import psycopg
import requests

from tests.support.server import Server

CSRF = "benchmark".ljust(32, "x")


def parser(description: str, scans: int = 1_000_000) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("folder", type=Path, help="where installations are kept between runs")
    options.add_argument("--scans", type=int, default=scans)
    return options


class Client:
    """A token for the API, and a signed-in browser for pages."""

    def __init__(self, url: str, token: str, session: str) -> None:
        self.url, self.http = url, requests.Session()
        self.http.trust_env = False
        # Unlike a browser, it would not try again if the server had just closed an idle one.
        self.http.headers["Connection"] = "close"
        self.for_api = {"Authorization": f"Bearer {token}"}
        cookies = f"sessionid={session}; csrftoken={CSRF}"
        self.for_pages = {"Cookie": cookies, "X-CSRFToken": CSRF, "Accept": "text/html"}

    def send(self, method: str, path: str, **options: object) -> requests.Response:
        url = urljoin(self.url, path)
        headers = self.for_api if "/api/" in url or path == "/metrics" else self.for_pages
        return self.http.request(
            method, url, headers=headers, allow_redirects=False, timeout=120, **options
        )

    def get(self, path: str) -> requests.Response:
        return checked(self.send("GET", path))

    def post(self, path: str, **fields: object) -> requests.Response:
        return checked(self.send("POST", path, data=fields))


def checked(response: requests.Response) -> requests.Response:
    response.raise_for_status()
    assert "sign-in/?" not in response.headers.get("Location", ""), "Signed out."
    return response


class Installation(Server):
    """On the server of DATABASE_URL if that is set, in a database named `scale_COUNT`."""

    def __init__(self, folder: Path, count: int, like: "Installation | None" = None) -> None:
        """One that is `like` another is made afresh, and its year ends when the other's did."""
        url = os.environ.get("DATABASE_URL")
        home = folder.resolve() / f"{'postgresql' if url else 'sqlite'}-{count}"
        if like:
            shutil.rmtree(home, ignore_errors=True)
        (home / "originals").mkdir(parents=True, exist_ok=True)
        super().__init__(home, _database(url, f"scale_{count}", bool(like)) if url else {})
        self.count = count
        self.facts = self.module("preparing", count, like.facts["now"] if like else time.time())
        self.environment["OCT_TRIAGE_METRICS_TOKEN"] = self.facts["people"]["national"][0]

    def module(self, name: str, *arguments: object) -> dict:
        """What a module of this package prints, run with this installation's settings."""
        command = [sys.executable, "-m", f"benchmarks.scale.{name}", *map(str, arguments)]
        environment = {**self.environment, "DJANGO_SETTINGS_MODULE": "triage.config.settings"}
        return json.loads(subprocess.check_output(command, env=environment))

    @contextmanager
    def running(self, *command: str) -> Iterator[None]:
        try:
            self.start(*command)
            yield
        finally:
            with redirect_stdout(io.StringIO()):
                self.stop()

    def client(self, name: str) -> Client:
        return Client(self.url, *self.facts["people"][name])


def _database(url: str, name: str, afresh: bool) -> dict[str, str]:
    with psycopg.connect(url, autocommit=True) as connection:
        if afresh:
            connection.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
        with suppress(psycopg.errors.DuplicateDatabase):
            connection.execute(f"CREATE DATABASE {name}")
    return {"DATABASE_URL": urlsplit(url)._replace(path=name).geturl()}


Trial = Callable[[], Callable[[], object]]
"""Makes ready, and returns what is to be timed."""


def medians(trials: Sequence[Trial], rounds: int, patience: float = 3) -> list[float]:
    """Milliseconds, after one round to warm up. They take turns, so that other load cancels out."""
    taken: list[list[float]] = [[] for _ in trials]
    for _ in range(rounds + 1):
        for trial, times in zip(trials, taken, strict=True):
            work = trial()
            started = time.perf_counter()
            work()
            times.append(time.perf_counter() - started)
        if sum(sum(times[1:]) for times in taken) > patience:
            break
    return [1000 * statistics.median(times[1:]) for times in taken]


def row(name: str, *cells: float | str) -> None:
    shown = (f"{cell:,.1f}" if isinstance(cell, float) else cell for cell in cells)
    print(f"{name:62}", *(f"{cell:>10}" for cell in shown), flush=True)
