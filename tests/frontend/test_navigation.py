import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import resolve, reverse

from frontend.templatetags.navigation import TASKS
from tests.support.factories import make_scan, make_user, signed_in
from triage import audit
from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.grading import policy_changes
from triage.models import Action
from triage.operations.installation import DEFAULT_SITE

READING = ["Worklist", "My decisions", "Failsafe"]
DISMISS = "/sites/dismiss-checklist/"


@pytest.mark.parametrize(
    ("role", "tasks"),
    [
        ("uploader", ["Uploads"]),
        ("reader", [*READING, "Uploads"]),
        ("senior", [*READING, "Intake", "Programme", "Scoring", "Status"]),
        ("auditor", ["Programme", "Scoring", "Administration"]),
        ("admin", [*READING, "Intake", "Programme", "Scoring", "Administration"]),
    ],
)
def test_each_role_has_its_tasks(site, role, tasks):
    page = signed_in(make_user("someone", role, site)).get("/account/")
    assert [link.label for link in page.context["menu"]["tasks"]] == tasks
    assert 'aria-label="Section"' not in page.text


def test_a_subpage_marks_its_task_and_page(admin):
    page = signed_in(admin).get(f"/users/{admin.pk}/").text
    assert 'aria-current="true">Administration</a>' in page
    assert 'aria-current="true">Users</a>' in page
    assert page.count("aria-current") == 2


def test_the_menu_asks_for_each_pages_own_permission():
    for pages in TASKS.values():
        for page in pages:
            assert resolve(reverse(page.route)).func.required_permission is page.permission


def steps_left(client):
    checklist = client.get("/worklist/").context["checklist"]
    return checklist and [step.label for step in checklist.steps if not step.is_done]


def test_each_step_of_the_checklist_is_ticked_by_doing_it(site, admin):
    site.name = DEFAULT_SITE
    site.save()
    client = signed_in(admin)
    for label, do in {
        "Name the site": lambda: client.post(f"/sites/{site.pk}/", {"name": "Eye clinic"}),
        "Save its workflow and time zone": lambda: policy_changes.change(COMMAND_LINE, site),
        "Add a reader": lambda: make_user("new", "reader", site),
        "Send a first scan": lambda: make_scan(site, 9),
        "Take a backup": lambda: audit.record(COMMAND_LINE, Action.BACKUP),
    }.items():
        assert steps_left(client)[0] == label
        do()
    assert steps_left(client) is None
    users.set_active(COMMAND_LINE, site.users.get(username="new"), False)
    assert steps_left(client) is None


def test_a_dismissed_checklist_costs_no_query(site, admin, reader, stranger):
    def queries(client):
        client.get("/worklist/")
        with CaptureQueriesContext(connection) as made:
            client.get("/worklist/")
        return len(made)

    client = signed_in(admin)
    assert steps_left(signed_in(reader)) is None
    signed_in(stranger).post(DISMISS, {"site": site.pk})
    assert steps_left(client)
    client.post(DISMISS, {"site": site.pk})
    assert steps_left(client) is None
    assert queries(client) == queries(signed_in(reader))
