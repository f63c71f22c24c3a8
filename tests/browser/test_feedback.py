"""From decisions to thresholds and a new model, on real workers."""

import os
import re
import signal
import subprocess
from urllib.error import HTTPError

import pytest
from playwright.sync_api import expect

from scoring.phantom import Finding
from tests.support.factories import eye, zipped
from tests.support.feedback import newest_run, phantom_cohort, read_all
from tests.support.server import eventually
from triage.models import Action


def learners(server):
    """The pool processes of the learning queue's worker."""
    own = [str(pid) for pid, command in server.processes().items() if "=learning " in command]
    found = subprocess.run(["pgrep", "-P", ",".join(own), "-f", "=learning "], capture_output=True)
    return [int(pid) for pid in found.stdout.split()]


def cpu_time(processes):
    listing = ["ps", "-o", "time=", "-p", ",".join(map(str, processes))]
    return subprocess.run(listing, capture_output=True).stdout


@pytest.fixture
def _decided(server):
    server.upload(phantom_cohort(60))
    read_all(server, 60)


@pytest.mark.usefixtures("_decided")
def test_decisions_tune_the_thresholds_and_then_let_low_scans_close_unread(page, server):
    server.upload(zipped(eye(100)))
    (waiting,) = server.ranked(1)
    notice = page.get_by_text("not calibrated for this site")
    expect(notice).to_be_visible()

    eventually(lambda: server.api("streams/")[0]["is_proposal_open"])
    page.get_by_role("link", name="Scoring", exact=True).click()
    expect(page.get_by_text("A proposal is waiting.")).to_be_visible()
    page.get_by_role("link", name="Monitoring").click()
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
    page.get_by_label("This device").get_by_role("link", name="Thresholds").click()
    page.get_by_label("Rule").select_option("corner")
    page.get_by_role("button", name="Propose now").click()
    expect(page.get_by_text("by rule corner")).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_have_count(3)
    page.get_by_role("button", name="Activate").click()
    expect(notice).to_have_count(0)
    assert server.api(f"scans/{waiting['id']}/")["calibrated"]
    page.get_by_role("button", name="Roll back").click()
    expect(notice).to_be_visible()

    server.api(f"scans/{waiting['id']}/reviews/", {"decision": "normal"})
    close_low_scans(page, server)


def close_low_scans(page, server):
    """Thirty abnormal eyes cannot show the usual sensitivity of 0.99, but can show 0.8."""
    site, stream = f"sites/{server.site_id}", f"streams/{server.api('streams/')[0]['id']}"
    with pytest.raises(HTTPError, match="409"):
        server.api(f"{site}/closing/", {"allow": True})
    proposal = server.api(f"{stream}/proposals/", {"target_sensitivity": 0.8})
    server.api(f"{stream}/activate/", {"proposal": proposal["id"]})
    page.goto(f"{server.url}programme/{server.site_id}/closed/")
    page.get_by_role("button", name="Measure sensitivity").click()
    expect(page.get_by_text("Its low scans may close unread.")).to_be_visible()
    page.get_by_role("button", name="Let low scans close unread").click()
    expect(page.get_by_text("10% are still read")).to_be_visible()

    healthy = [eye(seed) for seed in range(200, 206)]
    server.upload(zipped(eye(210, Finding.SUBRETINAL_FLUID), *healthy))

    def once_scored():
        unread = server.api(f"{site}/closed-unread/")["results"]
        listed = [scan for scan in server.api("worklist/")["results"] if scan["band"]]
        return len(listed + unread) == 7 and (listed, unread)

    listed, unread = eventually(once_scored)
    assert listed[0]["band"] == "flagged"
    assert {server.api(f"scans/{scan['id']}/")["band"] for scan in unread} == {"low"}
    trail = server.request("api/v1/audit/export.csv").decode()
    assert trail.count(f",{Action.SCAN_CLOSE_UNREAD},") == len(unread)
    page.reload()
    expect(page.get_by_role("button", name="Reopen", exact=True)).to_have_count(len(unread))
    page.get_by_role("button", name="Reopen", exact=True).first.click()
    server.ranked(len(listed) + 1)


@pytest.mark.slow
@pytest.mark.usefixtures("_decided")
def test_decisions_teach_a_model(page, server):
    page.goto(f"{server.url}models/")
    page.get_by_role("button", name="Learn from decisions").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    server.upload(zipped(eye(101)))
    assert server.ranked(1)
    eventually(lambda: newest_run(server)["state"] == "running")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text(re.compile(r"Run \d+: cancelled\."))).to_be_visible()

    server.api(f"sites/{server.site_id}/runs/", {"effort": 0.01})
    # Learning gives way to everything else, so on a busy machine it may take any time.
    run = eventually(
        lambda: (run := newest_run(server))["message"] and run, lambda: cpu_time(learners(server))
    )
    assert run["state"] == "done", run["message"]
    assert run["report"]["scans"]["test"] >= 10
    expect(page.get_by_text(run["message"])).to_be_visible()
    offer = page.get_by_role("button", name="Activate learned-")
    expect(offer).to_have_count(int(run["is_no_worse"]))
    assert (server.home / "models" / run["candidate"]["digest"] / "manifest.json").exists()

    server.api(f"sites/{server.site_id}/runs/", {"effort": 10})
    eventually(lambda: newest_run(server)["state"] == "running")
    (learner,) = learners(server)
    assert os.getpriority(os.PRIO_PROCESS, learner) >= 10
    os.kill(learner, signal.SIGKILL)
    expect(page.get_by_text("The worker stopped.")).to_be_visible()
