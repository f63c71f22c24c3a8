"""A settings form that was opened before another's change is refused, and undoes nothing."""

from html.parser import HTMLParser

import pytest
from django.contrib.sessions.models import Session
from django.db import transaction
from django.test import Client

from tests.support.factories import make_user, signed_in, with_token
from tests.support.feedback import OTHER, read_scan, use_model
from tests.support.programme import configure, prove
from tests.support.routes import (
    ROUTES,
)
from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.feedback import auto_close_approval
from triage.models import AuditEntry, User
from triage.worklist import policy

STALE = "Changed since you saw these settings"


class Form(HTMLParser):
    """What a browser would send from the first form with this action."""

    def __init__(self, page, action=None):
        super().__init__()
        self.action, self.fields, self.is_inside, self.select = action, {}, False, None
        self.feed(page.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.is_inside = not self.fields and given.get("action") == self.action
        elif tag == "select":
            self.select = given["name"]
        elif self.is_inside and tag == "option" and "selected" in given:
            self.fields[self.select] = given["value"]
        elif self.is_inside and tag == "input":
            if given.get("type") != "checkbox":
                self.fields[given["name"]] = given.get("value") or ""
            elif "checked" in given:
                self.fields[given["name"]] = given.get("value", "on")


@pytest.fixture
def browser(admin):
    return signed_in(admin)


def test_a_stale_workflow_page_closes_no_eye_and_keeps_both_edits(site, browser, reader):
    url = f"/programme/{site.pk}/workflow/"
    opened = Form(browser.get(url)).fields | {"recall_days": "90"}
    configure(site, double_reading=True, time_zone="Asia/Tokyo")
    waiting = read_scan(reader, site, 9, "abnormal")
    # A slip in the form must not pass it off as fresh.
    slip = Form(browser.post(url, opened | {"low_hours": "x"})).fields
    refused = browser.post(url, slip | {"low_hours": opened["low_hours"]})
    assert f"{STALE}: double reading, time zone." in refused.text
    assert policy.of(site.pk).recall_days == 180
    for _ in ("a click", "and its double"):
        assert browser.post(url, Form(refused).fields).status_code == 302
    now = policy.of(site.pk)
    assert (now.recall_days, now.double_reading, now.site.time_zone) == (90, True, "Asia/Tokyo")
    assert site.scans.get(pk=waiting.pk).is_open


def test_a_stale_site_form_keeps_both_edits(site, browser):
    url = f"/sites/{site.pk}/"
    opened = Form(browser.get("/sites/"), url).fields | {"requires_totp": "on"}
    users.change_site(COMMAND_LINE, site, name="North", requires_totp=False)
    refused = browser.post(url, opened)
    site.refresh_from_db()
    assert (STALE in refused.text, site.name, site.requires_totp) == (True, "North", False)
    browser.post(url, Form(refused, url).fields)
    site.refresh_from_db()
    assert (site.name, site.requires_totp) == ("North", True)


def test_a_stale_user_form_gives_no_role_back(site, browser):
    user = make_user("user", "admin", site)
    url = f"/users/{user.pk}/"
    opened = Form(browser.get(url), url).fields | {"password": "a long new phrase"}
    users.change_user(COMMAND_LINE, user, role="reader", sites=[site])
    refused = browser.post(url, opened)
    user.refresh_from_db()
    assert (f"{STALE}: role." in refused.text, user.has_usable_password()) == (True, False)
    assert "a long new phrase" not in refused.text
    browser.post(url, Form(refused, url).fields | {"password": "a long new phrase"})
    user.refresh_from_db()
    assert (user.role, user.has_usable_password()) == ("reader", True)


def test_a_stale_page_does_not_reactivate_a_user_who_has_changed(site, browser, reader):
    users.set_active(COMMAND_LINE, reader, False)
    url = f"/users/{reader.pk}/active/"
    opened = Form(browser.get(f"/users/{reader.pk}/"), url).fields | {"active": "yes"}
    users.change_user(COMMAND_LINE, reader, role="admin", sites=[site])
    assert STALE in browser.post(url, opened, follow=True).text
    assert not User.objects.get(pk=reader.pk).is_active


def test_a_stale_page_does_not_lift_a_stop_on_closing(site, browser, reader):
    prove(reader, site)
    page, url = f"/programme/{site.pk}/closed/", f"/programme/{site.pk}/closing/"
    opened = Form(browser.get(page), url).fields | {"allow": ""}
    auto_close_approval.allow(COMMAND_LINE, site), auto_close_approval.stop(COMMAND_LINE, site)
    refused = browser.post(url, opened, follow=True)
    assert (STALE in refused.text, policy.of(site.pk).closes_low) == (True, False)
    browser.post(url, Form(refused, url).fields | {"allow": ""})
    assert policy.of(site.pk).closes_low


def test_a_stale_page_does_not_change_the_model(site, browser, admin):
    first, url = use_model(site), f"/models/{site.pk}/activate/"
    use_model(site, OTHER)
    api = with_token(admin)
    seen = api.get("/api/v1/models/").json()[0]
    opened = Form(browser.get("/models/"), url).fields | {"model": first.digest}
    (third,) = {one["digest"] for one in seen["offered"]} - {first.digest}
    route = f"/api/v1/sites/{site.pk}/model/"
    assert api.post(route, {"model": third, "version": seen["version"]}).status_code == 200
    assert STALE in browser.post(url, opened, follow=True).text
    assert api.post(route, {"model": first.digest, "version": seen["version"]}).status_code == 409
    assert api.post(route, {"model": first.digest}).status_code == 200


def test_an_api_client_may_send_a_version(site, admin, reader):
    prove(reader, site)
    api = with_token(admin)
    (seen,) = api.get("/api/v1/workflows/").json()

    def post(route, **fields):
        return api.post(f"/api/v1/sites/{site.pk}/{route}/", fields, "application/json")

    saved = post("workflow", double_reading=True, version=seen["version"]).json()
    assert post("workflow", double_reading=False, version=seen["version"]).status_code == 409
    assert post("workflow", recall_days=1, version="nonsense").status_code == 409
    assert post("workflow", recall_days=2, version=saved["version"]).status_code == 200
    assert post("workflow", recall_days=3).json()["recall_days"] == 3
    allowed = post("closing", allow=True, version=seen["closing_version"]).json()
    assert post("closing", allow=True, version=seen["closing_version"]).status_code == 409
    assert post("closing", allow=False, version=allowed["closing_version"]).status_code == 200


def test_neither_a_reload_nor_a_second_press_makes_a_second_token(browser, reader):
    page, url = f"/users/{reader.pk}/", f"/users/{reader.pk}/tokens/"
    opened = Form(browser.get(page), url).fields | {"name": "PACS"}
    assert browser.post(url, opened).url == page
    kept = str([one.get_decoded() for one in Session.objects.all()]) + str(browser.cookies)
    secret = browser.get(page).context["secret"]
    assert secret[4:] not in kept
    assert secret.encode().hex() not in kept
    token = Client(headers={"Authorization": f"Bearer {secret}"})
    assert token.get("/api/v1/worklist/").status_code == 200
    assert secret not in browser.get(page).text
    again = browser.post(url, opened)
    assert (STALE in again.text, Form(again, url).fields["name"]) == (True, "PACS")
    assert reader.tokens.count() == 1


def test_a_form_that_changes_something_answers_with_a_redirect(call, browser, site):
    """Or reloading its answer would make the change again."""
    changes = AuditEntry.objects.exclude(action__endswith=".view")
    fields = {"name": "New", "days": 1, "role": "reader", "sites": site.pk, "reason": "Slip"}
    fields |= {"eye": "L", "confirmed": "on", "text": "S", "report": "audit.csv"}
    post, changing = browser.post, set()
    browser.post = lambda url, _: post(url, fields)
    for name, method in ROUTES:
        if method == "post" and not name.startswith("api:") and name != "sign-out":
            with transaction.atomic():
                before, response = changes.count(), call(browser, name, method)
                if changes.count() > before:
                    assert response.status_code == 302, name
                    changing.add(name)
                transaction.set_rollback(True)
    assert changing >= {"issue-token", "users", "user", "sites", "change-site", "order-export"}
