"""Marking, drafts and decisions at the reading station."""

import csv
import io

import numpy as np
import pytest
from playwright.sync_api import expect

from scoring.phantom import Finding
from tests.browser.checks import assert_accessible
from tests.browser.station import case, channel, drag, open_scan, press, ready
from tests.support import chromium
from tests.support.chromium import PASSWORD
from tests.support.factories import eye, zipped
from tests.support.server import eventually
from triage.grading.marks import rasterise
from triage.models import Mark


def sick_eye():
    return zipped(eye(2, Finding("cysts")))


def audited(server, action):
    """The scan of each such entry of the browser's user."""
    trail = csv.DictReader(io.StringIO(server.request("api/v1/audit/export.csv").decode()))
    return [int(row["scan"]) for row in trail if (row["action"], row["actor"]) == (action, "admin")]


def test_marks_go_with_the_decision_and_going_back_amends_it(page, server):
    server.upload(sick_eye())
    server.upload(zipped(eye(1)))
    sick, healthy = server.ranked(2)
    with page.expect_response(f"**/scans/{healthy['id']}/slices/*count*"):
        open_scan(page, server, sick)
    assert audited(server, "scan.view") == [sick["id"]]
    chips, note = page.locator("#marks li"), page.get_by_role("textbox", name="Note")

    press(page, "f", "e", "Shift+F", "b")
    drag(page, (0.5, 0.75), (0.25, 0.5))
    press(page, "d")
    drag(page, (0.1, 0.1), (0.2, 0.2))
    drag(page, (0.8, 0.8), (0.9, 0.8))
    press(page, "Control+z", "Control+z", "Control+y", "1", "r", "t")
    page.keyboard.type("an unusual cyst")
    expect(page.get_by_text("Draft saved")).to_be_visible()
    page.reload()
    ready(page, sick)
    expect(chips).to_contain_text(["Atrophy", "Drusen", "Drusen"])
    expect(note).to_have_value("an unusual cyst")
    assert_accessible(page)
    warm = channel(page.locator("#main-pane .heat"), 3) > 0
    press(page, "n")
    expect(page.get_by_role("alert")).to_contain_text("is no reason for normal")

    press(page, "a")
    ready(page, healthy)
    expect(chips).to_have_count(0)
    expect(note).to_be_empty()
    assert audited(server, "scan.view").count(healthy["id"]) == 1
    first = server.api(f"scans/{sick['id']}/")["review"]
    assert (first["outcome"], first["reason"]) == ("urgent_referral", "intraretinal_fluid")
    assert first["seconds"] > 0
    data = case(page, server, sick)
    size = rows, columns = data["rows"], data["columns"]
    heat, box, brush = (Mark(**mark) for mark in data["draft"]["marks"])
    accepted = rasterise([heat], *size).ravel()
    assert accepted.any()
    assert warm[accepted].all()
    assert box.box == pytest.approx([columns / 4, rows / 2, columns / 4, rows / 4], abs=2)
    centre = np.argwhere(rasterise([brush], *size)).mean(0)
    assert centre == pytest.approx([rows * 0.15, columns * 0.15], abs=2)

    press(page, "Backspace")
    ready(page, sick)
    expect(page.get_by_role("heading", name="Amend your decision")).to_be_visible()
    press(page, "Delete", "2", "a")
    ready(page, healthy)
    assert server.api(f"scans/{sick['id']}/")["review"]["amends"] == first["id"]
    assert len(case(page, server, sick)["draft"]["marks"]) == 2


def test_keys_cannot_grade_an_eye_unseen_twice_or_stale(page, server):
    server.upload(zipped(eye(1), eye(2)))
    first, second = server.ranked(2)
    normal = page.get_by_role("button", name="Normal N", exact=False).last
    # The page's timers run only when the test says, so a slow machine changes nothing.
    page.clock.install(time=0)
    page.clock.pause_at(10**6)
    withheld = []
    page.route("**/slices/*", lambda route: withheld.append(route))
    with page.expect_request("**/slices/*"):
        page.goto(f"{server.url}scans/{first['id']}/", wait_until="commit")
    page.locator("#verdicts").wait_for()
    page.clock.run_for(5000)
    press(page, "n")
    expect(normal).to_be_disabled()
    page.unroute("**/slices/*")
    eventually(lambda: page.clock.run_for(100) or normal.is_enabled())

    press(page, "n", "n")
    expect(page.locator("#identity")).to_contain_text(f"Scan {second['id']}")
    for _ in range(20):
        press(page, "n")
        page.clock.run_for(300)
    expect(normal).to_be_disabled()
    assert audited(server, "review.record") == [first["id"]]
    assert audited(server, "review.amend") == []

    page.clock.resume()
    ready(page, second)
    elsewhere = {"data": {"decision": "ungradable"}, "headers": {"X-CSRFToken": token(page)}}
    assert page.request.post(f"{server.url}api/v1/scans/{second['id']}/reviews/", **elsewhere).ok
    page.get_by_role("textbox", name="Note").fill("Worth keeping")
    normal.click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since")
    expect(page.get_by_role("heading", name="Amend your decision")).to_be_visible()
    expect(page.get_by_role("textbox", name="Note")).to_have_value("Worth keeping")
    assert server.api(f"scans/{second['id']}/")["review"]["decision"] == "ungradable"
    assert "409" in page.console_errors.pop()


def token(page):
    return page.locator("[name=csrfmiddlewaretoken]").first.input_value()


def test_a_draft_outlasts_a_sign_in_and_is_kept_from_the_next_user(page, server):
    server.add_user("other", "reader", PASSWORD)
    server.upload(sick_eye())
    (scan,) = server.ranked(1)
    open_scan(page, server, scan)
    page.wait_for_load_state("networkidle")
    urgent, recall = (page.get_by_role("radio", name=name) for name in ("Urgent", "Recall"))

    def interrupt(key, then_as):
        page.context.clear_cookies()
        press(page, key)
        expect(page.get_by_role("dialog", name="You are signed out")).to_be_visible()
        expect(page.locator("#identity")).to_be_hidden()
        assert_accessible(page)
        with page.expect_popup() as opened:
            page.get_by_role("link", name="sign in again").click()
        chromium.sign_in(opened.value, server.url, then_as, PASSWORD)
        opened.value.close()
        page.evaluate("dispatchEvent(new Event('focus'))")

    interrupt("1", then_as="admin")
    expect(page.get_by_text("Draft saved")).to_be_visible()
    assert case(page, server, scan)["draft"]["outcome"] == "urgent_referral"
    interrupt("3", then_as="other")
    expect(page.get_by_text("admin is reading this scan")).to_be_visible()
    assert case(page, server, scan)["draft"]["outcome"] == ""
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0

    page.get_by_role("button", name="Sign out").click()
    chromium.sign_in(page, server.url, "admin", PASSWORD)
    open_scan(page, server, scan)
    expect(urgent).to_be_checked()
    expect(recall).not_to_be_checked()
    page.console_errors[:] = [error for error in page.console_errors if "status of 40" not in error]


def test_an_arbitrator_sees_both_readers_side_by_side(page, server):
    server.upload(sick_eye())
    (scan,) = server.ranked(1)
    for name, decision, finding in [("ann", "normal", "artefact"), ("bo", "abnormal", "atrophy")]:
        server.token = server.add_user(name, "reader")
        mark = {"slice": 0, "finding": finding, "tool": "box", "box": [100, 100, 50, 50]}
        body = {"decision": decision, "marks": [mark], "second_reading": name == "bo"}
        server.api(f"scans/{scan['id']}/reviews/", body)
    open_scan(page, server, scan)
    press(page, "Home")
    first, second = page.locator("#main-pane"), page.locator("#side-pane")
    expect(first.locator(".caption")).to_contain_text("First reading by ann Normal")
    expect(second.locator(".caption")).to_contain_text("Second reading by bo Abnormal")
    expect(first.locator(".labels")).to_have_text("Artefact")
    expect(second.locator(".labels")).to_have_text("Atrophy")
    assert_accessible(page)
    press(page, "a")
    expect(page.get_by_text("No scan is waiting for you")).to_be_visible()
    assert server.api(f"scans/{scan['id']}/")["review"]["stage"] == "arbitration"


def test_a_senior_overrules_a_closed_eye(page, server):
    server.upload(zipped(eye()))
    (scan,) = server.ranked(1)
    server.api(f"scans/{scan['id']}/reviews/", {"decision": "normal"})
    page.goto(f"{server.url}scans/{scan['id']}/")
    page.get_by_text("Overrule this decision").click()
    page.get_by_label("Decision").select_option("abnormal")
    page.get_by_label("Why").press_sequentially("an unseen cyst")
    assert_accessible(page)
    page.get_by_role("button", name="Overrule").click()
    expect(page.get_by_text("The decision was overruled.")).to_be_visible()
    assert server.api(f"scans/{scan['id']}/")["review"]["note"] == "an unseen cyst"
