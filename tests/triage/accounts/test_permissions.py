import re
from itertools import product

import pytest
from django.http import HttpResponse
from django.test import Client
from django.urls import get_resolver, path, reverse
from rest_framework.response import Response
from rest_framework.views import APIView

from tests.support.factories import (
    eye,
    make_scan,
    make_user,
    receive,
    run_jobs,
    signed_in,
    with_token,
    zipped,
)
from tests.support.routes import (
    BODY,
    PUBLIC,
    ROUTES,
    SECRET,
    parameters_by_route,
)
from triage.models import Role


def test_every_route_is_listed_here():
    assert set(parameters_by_route()) == set(PUBLIC) | {name for name, _ in ROUTES}


def test_every_method_is_listed_here(call, admin):
    listed = {*ROUTES, *((name, method) for name in PUBLIC for method in PUBLIC[name])}
    client = signed_in(admin)
    for route in product(parameters_by_route(), ("get", "post", "put", "patch", "delete")):
        assert route in listed or call(client, *route).status_code == 405, route


def test_public_routes_show_nothing(call):
    for name, methods in PUBLIC.items():
        for method in methods:
            response = call(Client(), name, method)
            assert response.status_code in ({401} if name == "metrics" else {200, 302, 404}), name
            assert not re.search(f"{SECRET}|Clinic|starter", response.text), name


@pytest.mark.parametrize("role", Role.values)
def test_each_role_reaches_only_its_routes(call, site, role):
    client = signed_in(make_user("someone", role, site))
    for route, roles in ROUTES.items():
        status = call(client, *route).status_code
        assert status in ({200, 201, 202, 204, 302, 400, 409} if role in roles else {403}), route


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer oct_wrong"}])
def test_nothing_opens_without_signing_in(call, headers):
    for name, method in ROUTES:
        response = call(Client(headers=headers), name, method)
        if name.startswith("api:"):
            assert response.status_code == 401, name
        else:
            assert response.url.startswith("/sign-in/"), name


def test_another_sites_admin_finds_nothing(call, stranger):
    client, parameters = signed_in(stranger), parameters_by_route()
    for name, method in ROUTES:
        response = call(client, name, method)
        assert (response.status_code == 404) == bool(parameters[name]), name
        assert SECRET.encode() not in response.getvalue(), name
        assert b"Clinic" not in response.getvalue(), name


def test_patient_data_is_never_cached_and_no_inline_script_runs(call, admin):
    client = signed_in(admin)
    for name, method in ROUTES:
        response = call(client, name, method)
        assert name == "plotly" or "no-store" in response["Cache-Control"], name
        assert response["Content-Security-Policy"].startswith("default-src 'self';"), name
        assert "script-src" not in response["Content-Security-Policy"], name
        if "text/html" in response.get("Content-Type", ""):
            inline = r"<script(?![^>]*( src=|application/json))|<[^>]* on[a-z]+=|https?://"
            assert not re.search(inline, response.text), name


def test_another_sites_work_changes_nothing_that_a_user_sees(call, site, other_site, stranger):
    """Counts, searches, duplicates and messages, for a patient whom both sites have."""
    make_scan(other_site, 9, patient_id="Twin", images=True)
    client, parameters = signed_in(stranger), parameters_by_route()
    # The chain's head, shown with the trail, is the whole installation's.
    names = [name for name, method in ROUTES if method == "get" and not parameters[name]]
    # So are the free disk and the timings in the status, whose counts have a test of their own.
    names = [name for name in names if not name.endswith("status")]
    urls = [reverse(name) for name in names if "audit" not in name and name != "totp"]

    def seen():
        pages = [client.get(url, follow=True) for url in urls]
        pages.append(client.post(reverse("api:search"), {"text": "Twin"}))
        pages.append(client.post(reverse("audit-patient"), {"patient_id": "Twin"}))
        return [re.sub(rb"[a-zA-Z0-9]{64}|\d\d:\d\d", b"", page.content) for page in pages]

    before = seen()
    twin = make_scan(site, 9, patient_id="Twin", name="Someone Else", images=True)
    with_token(make_user("other", "admin", site)).post(
        reverse("api:reviews", args=[twin.pk]), {"decision": "abnormal"}
    )
    assert twin.reviews.exists()
    assert seen() == before


def test_a_row_of_another_site_looks_like_none_at_all(call, stranger):
    client, parameters = signed_in(stranger), parameters_by_route()
    for name, method in ROUTES:
        if parameters[name]:
            url = reverse(name, kwargs=dict.fromkeys(parameters[name], 10**9))
            answers = [call(client, name, method), getattr(client, method)(url, BODY)]
            assert len({re.sub(r"\w{64}", "", answer.text) for answer in answers}) == 1, name


def test_a_file_that_another_site_has_is_no_duplicate(worker_model, site, other_site):
    content = zipped(eye())
    uploads = [receive(one, content) for one in (site, other_site)]
    run_jobs()
    assert [one.items.values_list("result", "message").get() for one in uploads] == [
        ("imported", "")
    ] * 2


def test_a_deactivated_user_loses_session_and_token(reader):
    pages, api = signed_in(reader), with_token(reader)
    reader.is_active = False
    reader.save()
    assert pages.get("/worklist/").status_code == 302
    assert api.get("/api/v1/worklist/").status_code == 401


@pytest.mark.parametrize("url", ["/worklist/next/", "/api/v1/worklist/next/"])
def test_a_session_needs_its_csrf_token(reader, url):
    client = Client(enforce_csrf_checks=True)
    client.force_login(reader)
    assert client.post(url).status_code == 403


class Undeclared(APIView):
    def get(self, request):
        return Response()


def test_a_view_that_declares_no_permission_opens_to_nobody(admin, settings):
    class Urls:
        urlpatterns = (
            path("page/", lambda request: HttpResponse()),
            path("api/", Undeclared.as_view()),
            *get_resolver().url_patterns,
        )

    settings.ROOT_URLCONF = Urls
    assert signed_in(admin).get("/page/").status_code == 403
    assert signed_in(admin).get("/api/").status_code == 403
