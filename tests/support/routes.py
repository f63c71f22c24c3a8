"""Every route, who may call it, and a fixture that calls it with real rows."""

import pytest
from django.urls import URLResolver, get_resolver, reverse

from tests.support.factories import (
    make_scan,
    make_user,
    receive,
    with_token,
)
from tests.support.measured import save_file
from triage.models import Role

EVERYONE = set(Role.values)
READERS = {"reader", "senior", "admin"}
UPLOADERS = {"uploader", "senior", "admin"}
AUDITORS = {"auditor", "admin"}
OVERSEERS = {"senior", "auditor", "admin"}
PUBLIC = {
    "sign-in": ("get", "post"),
    "mfa_authenticate": ("get", "post"),
    "sign-in-provider": ("get",),
    "openid_connect_callback": ("get",),
    "session": ("get", "post"),
    "health": ("get",),
    "ready": ("get",),
    "metrics": ("get",),
}
ROUTES = {
    ("home", "get"): EVERYONE,
    ("plotly", "get"): EVERYONE,
    ("worklist", "get"): READERS,
    ("next", "post"): READERS,
    ("decisions", "get"): READERS,
    ("scan", "get"): READERS,
    ("case", "get"): READERS,
    ("viewed", "post"): READERS,
    ("overrule", "post"): {"senior", "admin"},
    ("reader-session", "get"): READERS,
    ("patient", "get"): READERS,
    ("api:draft", "post"): READERS,
    ("api:edits", "get"): READERS,
    ("api:edits", "post"): READERS,
    ("measurements", "get"): READERS,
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
            ("status", "get", OVERSEERS),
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
            ("withdraw", "post", {"senior", "admin"}),
        ]
    },
    ("dismiss-checklist", "post"): {"admin"},
    ("withdrawn", "get"): {"senior", "admin"},
    ("api:withdraw", "get"): {"senior", "admin"},
    ("thumbnail", "get"): READERS,
    ("programmes", "get"): OVERSEERS,
    ("workflow", "get"): OVERSEERS,
    ("closed-unread", "get"): OVERSEERS,
    ("api:workflows", "get"): OVERSEERS,
    ("api:closing", "get"): OVERSEERS,
    ("api:closed-unread", "get"): {"senior", "admin"},
    **{
        (prefix + name, method): roles
        for prefix in ("", "api:")
        for name, method, roles in [
            ("search", "post", READERS),
            ("failsafe", "get", READERS),
            ("act", "post", READERS),
            ("programme", "get", OVERSEERS),
            ("workflow", "post", {"admin"}),
            ("closing", "post", {"admin"}),
            ("reopen", "post", {"senior", "admin"}),
        ]
    },
    ("audit-patient", "post"): AUDITORS,
    ("api:audit-head", "get"): AUDITORS,
    **{(name, method): EVERYONE for name in ("account", "totp") for method in ("get", "post")},
    **{(name, "get"): {"admin"} for name in ("users", "user", "sites", "erase")},
    **{
        (name, "post"): {"admin"}
        for name in (
            *("users", "user", "set-active", "remove-user", "remove-totp"),
            *("issue-token", "revoke-token", "sites", "change-site", "erase", "api:erase"),
        )
    },
    ("reports", "get"): OVERSEERS,
    ("order-export", "post"): OVERSEERS,
    ("api:exports", "get"): OVERSEERS,
    ("api:exports", "post"): OVERSEERS,
    ("api:export", "get"): OVERSEERS,
    **{(f"{prefix}export-file", "get"): OVERSEERS for prefix in ("", "api:")},
    **{(f"{prefix}remove-export", "post"): OVERSEERS for prefix in ("", "api:")},
    ("result", "get"): READERS,
    ("api:results", "get"): READERS,
    ("api:programme.pdf", "get"): AUDITORS,
    ("api:research.tar", "get"): {"admin"},
    **{(f"api:audit.{form}", "get"): AUDITORS for form in ("csv", "xlsx", "ndjson")},
    **{(f"api:audit-export.{form}", "get"): AUDITORS for form in ("xlsx", "ndjson")},
    **{(f"api:result.{form}", "get"): READERS for form in ("pdf", "dcm", "json")},
    **{(f"api:results-{form}.tar", "get"): {"senior", "admin"} for form in ("pdf", "dcm", "json")},
    ("sign-out", "post"): EVERYONE,
}
SECRET = "Secret-Patient"
BODY = {"decision": "normal"}


def parameters_by_route(patterns=None, prefix=""):
    found = {}
    for entry in patterns or get_resolver().url_patterns:
        if isinstance(entry, URLResolver):
            namespace = f"{entry.namespace}:" if entry.namespace else ""
            found |= parameters_by_route(entry.url_patterns, prefix + namespace)
        else:
            found[f"{prefix}{entry.name}"] = list(entry.pattern.regex.groupindex)
    return found


@pytest.fixture
def call(site):
    scan = make_scan(site, 9, patient_id=SECRET, images=True, found={})
    save_file(scan.examination)
    upload = receive(site, b"x", SECRET)
    values = {"scan_id": scan.pk, "score_id": scan.score_id, "upload_id": upload.pk, "index": 0}
    run = site.runs.create(started_by=make_user("starter", "admin", site))
    values |= {"stream_id": scan.stream_id, "site_id": site.pk, "run_id": run.pk}
    values["record_id"] = scan.patient_id
    with_token(run.started_by)
    values |= {"user_id": run.started_by_id, "token_id": run.started_by.tokens.get().pk}
    values["provider_id"] = "sso"
    parameters = parameters_by_route()

    def call(client, name, method):
        ids = {**values, "id": upload.pk if name == "api:upload" else scan.pk}
        if "export_id" in parameters[name]:
            # Each user reaches only their own.
            signed_in_as = client.session.get("_auth_user_id")
            owner = site.users.filter(pk=signed_in_as).first() or run.started_by
            report = "audit.csv" if owner.role == "auditor" else "results-pdf.tar"
            ids["export_id"] = site.exports.create(user=owner, report=report).pk
        url = reverse(name, kwargs={key: ids[key] for key in parameters[name]})
        return getattr(client, method)(url, {**BODY, "version": scan.version})

    return call
