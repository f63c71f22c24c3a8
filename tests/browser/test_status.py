import signal
import subprocess
import sys

import pytest
from celery.platforms import set_pdeathsig
from playwright.sync_api import expect

from tests.browser.checks import assert_accessible
from tests.support.factories import eye, zipped
from tests.support.health_checks import METRICS_TOKEN, ask_status, scrape
from tests.support.server import PATIENCE_SECONDS

NO_WORKER = "No scoring worker is alive"


@pytest.fixture
def server(installation):
    """Only the web server, so that nothing starts a dead worker again."""
    installation.environment |= {
        "OCT_TRIAGE_METRICS_TOKEN": METRICS_TOKEN,
        "DJANGO_SETTINGS_MODULE": "triage.config.settings",
    }
    installation.start("run", "web")
    installation.token = installation.add_token()
    return installation


@pytest.fixture
def celery(server):
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "celery", "--app", "triage.config.celery", *arguments]
        started.append(
            subprocess.Popen(
                command, env=server.environment, preexec_fn=lambda: set_pdeathsig("SIGKILL")
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_everyone_is_told_when_the_worker_is_killed(server, celery, page):
    worker, scheduler = celery("worker", "--queues=scoring,learning,exports"), celery("beat")
    server.upload(zipped(eye()))
    page.get_by_role("link", name="Administration", exact=True).click()
    page.get_by_role("link", name="Status", exact=True).click()
    expect(page.get_by_text("All is well.")).to_be_visible()
    expect(page.get_by_role("row", name="Upload to ranked · clinic")).to_be_visible()
    assert scrape(server)["upload_to_ranked_seconds_count clinic"] == 1
    assert ask_status(server, "--here", "scoring")[0] == 0
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    worker.kill()
    server.upload(zipped(eye(2)))
    scheduler.send_signal(signal.SIGTERM)
    scheduler.wait(PATIENCE_SECONDS)
    assert server.api("status/")["schedulers"] == 0

    expect(page.get_by_text(NO_WORKER)).to_be_visible()
    expect(page.get_by_role("row", name="Scoring · clinic None alive 1")).to_be_visible()
    expect(page.get_by_role("row", name="Dead")).to_contain_text(str(worker.pid))
    assert_accessible(page)
    assert server.api("status/")["problems"][0]["fault"] == f"{NO_WORKER}."
    code, printed = ask_status(server)
    assert (code, printed.startswith(NO_WORKER)) == (1, True)
    assert ask_status(server, "--here", "scoring")[0] == 1
    found = scrape(server)
    assert (found["workers_alive scoring"], found["queue_depth clinic scoring"]) == (0, 1)
    assert found["queue_age_seconds clinic scoring"] > 0
    assert server.request("readyz") == b"ok\n"
    for link, name in (("Intake", "Uploads"), ("Worklist", "Worklist")):
        page.get_by_role("navigation", name="Main").get_by_role("link", name=link).click()
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        expect(page.get_by_text(NO_WORKER)).to_be_visible()

    worker = celery("worker")
    expect(page.get_by_text(NO_WORKER)).to_be_hidden()
    worker.terminate()
    worker.wait(PATIENCE_SECONDS)
    assert scrape(server)["workers_alive scoring"] == 0
