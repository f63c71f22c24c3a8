"""A web server and a worker that share PostgreSQL, Redis and a bucket, and no disk."""

import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
import requests
from celery.platforms import set_pdeathsig

from scoring.phantom.findings import Finding
from tests.support.factories import eye, zipped
from tests.support.server import COMMAND, Server
from tests.support.services import own_servers

PASSWORD = "a long enough password"


@pytest.fixture
def hosts(s3, tmp_path):
    with ExitStack() as stack:
        environment = {**stack.enter_context(own_servers())[2], **s3.environment()}
        environment["DJANGO_SETTINGS_MODULE"] = "triage.config.settings"
        web, worker = (Server(tmp_path / name, environment) for name in ("web", "worker"))
        scoring = subprocess.Popen(
            [*COMMAND, "run", "scoring"],
            env=worker.environment,
            start_new_session=True,
            preexec_fn=lambda: set_pdeathsig("SIGTERM"),
        )
        worker.process = scoring
        worker.log.touch()
        stack.callback(worker.stop)
        stack.callback(web.stop)
        web.start("run", "web")
        web.token = web.add_token()
        yield web, worker


def signed_in(web):
    web.run("user", "add", "ann", "--role=admin", stdin=f"{PASSWORD}\n{PASSWORD}\n")
    session = requests.Session()
    session.trust_env = False
    page = session.get(web.url)
    token = session.cookies["csrftoken"]
    session.post(page.url, {"username": "ann", "password": PASSWORD, "csrfmiddlewaretoken": token})
    return session


def test_a_scan_is_ranked_viewed_verified_and_erased(hosts, s3):
    (web, worker), volume = hosts, eye(finding=Finding.SUBRETINAL_FLUID)
    web.upload(zipped(volume), "P-1")
    [scan] = web.ranked(1)
    assert scan["score"] > 0
    with signed_in(web) as browser:
        slices = browser.get(f"{web.url}scans/{scan['id']}/slices/1?count=3").content
        heat = browser.get(f"{web.url}scans/{scan['id']}/heat/1/2")
    assert slices == volume.pixels[1:4].tobytes()
    assert (heat.status_code, np.frombuffer(heat.content, np.uint8).max() > 0) == (200, True)
    assert "Whole" in worker.run("verify")
    assert s3.folders(web.environment) == {
        "installation",
        "originals",
        "pixels",
        "maps",
        "examinations",
        "models",
    }
    for host in hosts:
        files = {path.relative_to(host.home) for path in host.home.rglob("*") if path.is_file()}
        assert {path.parts[0] for path in files} == ({"models"} if host is worker else set())

    web.request("api/v1/patients/1/erase/", b'{"reason": "Asked"}')
    assert s3.folders(web.environment) == {"installation", "models"}
    assert "Whole" in web.run("verify")
