"""Watches a whole installation at work: its system calls, its pages' requests and its files."""

import os
import re
import shutil
import signal
from urllib.parse import urlsplit

import pytest

from tests.support import chromium
from tests.support.chromium import PASSWORD
from tests.support.factories import eye, zipped

CALLS = "--trace=connect,sendto,sendmsg,sendmmsg"
ADDRESS = r'sin6?_port=htons\((\d+)\).*?"([0-9a-f.:]+)"'
LINKS = "links => links.map(link => link.href)"


def test_nothing_contacts_another_host_and_every_file_is_private(empty_installation):
    if not (shutil.which("strace") and chromium.EXECUTABLE):
        pytest.skip("strace or Chromium is not installed")
    server, trace = empty_installation, empty_installation.home.with_suffix(".trace")
    # The product must keep quiet by itself, whatever this machine tells libraries.
    server.environment = {
        name: value
        for name, value in server.environment.items()
        if not re.search("proxy|telemetry|offline|do_not_track", name, re.IGNORECASE)
    }
    server.token = server.add_token()
    server.run("user", "add", "admin", "--role=admin", stdin=PASSWORD)
    strace = ["strace", "--follow-forks", "--seccomp-bpf", CALLS, "-A", f"--output={trace}"]
    server.command = [*strace, *server.command]
    server.start()
    server.upload(zipped(eye()), "P-1")
    (scan,) = server.ranked(1)
    assert scan["score"] is not None
    requested, seen = [], set()
    with chromium.open_page() as page:
        page.on("request", lambda request: requested.append(request.url))
        page.on(
            "console", lambda line: "Security Policy" in line.text and requested.append(line.text)
        )
        chromium.sign_in(page, server.url, "admin", PASSWORD)
        waiting = [f"{server.url}scans/{scan['id']}/", page.url]
        while waiting:
            url = waiting.pop()
            assert url.startswith(server.url)
            # The manual's pages share one theme, and test_manual.py looks into each.
            path = re.sub("^/manual/.*", "/manual/", urlsplit(url).path)
            if path not in seen and not path.startswith("/api/"):
                seen.add(path)
                assert page.goto(url, wait_until="networkidle").ok, url
                waiting += page.eval_on_selector_all("a[href]", LINKS)
    assert len(seen) > 12
    assert [url for url in requested if not url.removeprefix("blob:").startswith(server.url)] == []
    assert "Whole" in server.run("verify")
    paths = [server.home, *server.home.rglob("*")]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []
    server.signal_all(signal.SIGTERM)

    calls = trace.read_text()
    assert "HTTP/1.1 200" in calls
    configured = (
        urlsplit(os.environ.get(one, "")) for one in ("DATABASE_URL", "CELERY_BROKER_URL")
    )
    allowed = {(str(url.port), url.hostname) for url in configured}
    # A name look-up counts too, even one sent to a resolver on this machine.
    assert set(re.findall(ADDRESS, calls)) <= allowed
