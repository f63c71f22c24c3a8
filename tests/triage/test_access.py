import pytest
from django.http import HttpResponse
from django.test import Client
from django.urls import URLResolver, get_resolver, path, reverse
from rest_framework.response import Response
from rest_framework.views import APIView

from tests.factories import make_scan, make_user, receive, signed_in, with_token
from triage.models import Role

EVERYONE = set(Role.values)
READERS = {"reader", "senior", "admin"}
UPLOADERS = {"uploader", "senior", "admin"}
AUDITORS = {"auditor", "admin"}
OVERSEERS = {"senior", "auditor", "admin"}
PUBLIC = {"sign-in", "health"}
ROUTES = {
    ("home", "get"): EVERYONE,
    ("plotly", "get"): EVERYONE,
    ("worklist", "get"): READERS,
    ("next", "post"): READERS,
    ("decisions", "get"): READERS,
    ("scan", "get"): READERS,
    ("case", "get"): READERS,
    ("viewed", "post"): READERS,
    ("reader-session", "get"): READERS,
    ("patient", "get"): READERS,
    ("api:draft", "post"): READERS,
    ("slice", "get"): READERS,
    ("heat", "get"): READERS,
    ("localizer", "get"): READERS,
    ("uploads", "get"): READERS | UPLOADERS,
    ("upload", "get"): READERS | UPLOADERS,
    ("dismiss-upload", "post"): READERS | UPLOADERS,
    ("audit", "get"): AUDITORS,
    ("api:uploads", "get"): READERS | UPLOADERS,
    ("api:uploads", "post"): UPLOADERS,
    ("api:upload", "get"): READERS | UPLOADERS,
    ("api:worklist", "get"): READERS,
    ("api:next", "post"): READERS,
    ("api:scan", "get"): READERS,
    ("api:reviews", "post"): READERS,
    ("api:audit-export", "get"): AUDITORS,
    ("api:schema", "get"): EVERYONE,
    ("devices", "get"): OVERSEERS,
    ("thresholds", "get"): OVERSEERS,
    ("api:streams", "get"): OVERSEERS,
    ("api:stream", "get"): OVERSEERS,
    **{
        (prefix + name, method): roles
        for prefix in ("", "api:")
        for name, method, roles in [
            ("second-reading", "post", READERS),
            ("monitoring", "get", OVERSEERS),
            ("models", "get", OVERSEERS),
            ("propose", "post", {"admin"}),
            ("activate-threshold", "post", {"admin"}),
            ("roll-back", "post", {"admin"}),
            ("accept-drift", "post", {"admin"}),
            ("learn", "post", {"admin"}),
            ("cancel-learning", "post", {"admin"}),
            ("activate-model", "post", {"admin"}),
        ]
    },
    **{
        (prefix + name, method): roles
        for prefix in ("", "api:")
        for name, method, roles in [
            ("retry-upload", "post", UPLOADERS),
            ("retry-scan", "post", READERS),
            ("held", "get", {"senior", "admin"}),
            ("resolve", "post", {"senior", "admin"}),
            ("corrections", "get", {"senior", "admin"}),
            ("corrections", "post", {"senior", "admin"}),
        ]
    },
    ("sign-out", "post"): EVERYONE,
}
SECRET = "Secret-Patient"


def parameters_by_route(patterns=None, prefix=""):
    found = {}
    for entry in patterns or get_resolver().url_patterns:
        if isinstance(entry, URLResolver):
            namespace = f"{entry.namespace}:" if entry.namespace else ""
            found |= parameters_by_route(entry.url_patterns, prefix + namespace)
        else:
            found[f"{prefix}{entry.name}"] = list(entry.pattern.converters)
    return found


@pytest.fixture
def call(site):
    scan = make_scan(site, 9, patient_id=SECRET, images=True)
    upload = receive(site, b"x", SECRET)
    values = {"scan_id": scan.pk, "score_id": scan.score_id, "upload_id": upload.pk, "index": 0}
    run = site.runs.create(started_by=make_user("starter", "admin", site))
    values |= {"stream_id": scan.stream_id, "site_id": site.pk, "run_id": run.pk}
    values["record_id"] = scan.patient_id
    parameters = parameters_by_route()

    def call(client, name, method):
        ids = {**values, "id": upload.pk if name == "api:upload" else scan.pk}
        url = reverse(name, kwargs={key: ids[key] for key in parameters[name]})
        return getattr(client, method)(url, {"decision": "normal", "version": scan.version})

    return call


def test_every_route_is_listed_here():
    assert set(parameters_by_route()) == PUBLIC | {name for name, _ in ROUTES}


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
