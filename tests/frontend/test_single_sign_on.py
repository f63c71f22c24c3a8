"""Against an OpenID Connect provider that runs in this process, on loopback."""

import runpy

import pytest
import requests
from allauth.socialaccount.models import SocialAccount

from tests.support import oidc_provider, totp
from tests.support.factories import signed_in
from tests.support.sign_in import enrol, is_in
from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.config import sign_in
from triage.models import AuditEntry, User

PEOPLE = {
    "s-1": {"email": "a@clinic.test", "email_verified": True},
    "s-2": {"email": "a@clinic.test"},
    "s-3": {"preferred_username": "reader"},
}
CLIENT = {"CLIENT_ID": oidc_provider.CLIENT_ID, "CLIENT_SECRET": oidc_provider.CLIENT_SECRET}


@pytest.fixture(scope="module")
def issuer():
    with oidc_provider.running(PEOPLE) as url:
        yield url


@pytest.fixture
def configure(issuer, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def configure(**more):
        for name, value in {"ISSUER": issuer, **CLIENT, **more}.items():
            monkeypatch.setenv(f"OCT_TRIAGE_OIDC_{name}", value)
        read = runpy.run_path(sign_in.__file__)
        settings.SOCIALACCOUNT_PROVIDERS = read["SOCIALACCOUNT_PROVIDERS"]

    configure()
    return configure


def way_back(client, query="", **answer):
    there = client.get(f"/sign-in/sso/?{query}").url
    assert "code_challenge=" in there
    return requests.post(there, answer, allow_redirects=False).headers["Location"]


def test_an_admin_names_who_may_come_in(configure, site, reader, admin, client):
    assert "Use single sign-on" in client.get("/sign-in/").text
    fields = {"role": "reader", "sites": site.pk, "sso_id": "s-1"}
    signed_in(admin).post(f"/users/{reader.pk}/", fields)
    assert client.get(way_back(client, "next=/decisions/", sub="s-1")).url == "/decisions/"
    assert AuditEntry.objects.get(action="user.sign_in").actor == "reader"
    assert is_in(client)


def test_nobody_signs_up_or_is_matched_by_name(configure, reader, client):
    response = client.get(way_back(client, sub="s-3"))
    assert (response.status_code, "single sign-on id: s-3" in response.text) == (403, True)
    own = signed_in(reader)
    own.get(way_back(own, "process=connect", sub="s-3"))
    assert (User.objects.count(), SocialAccount.objects.count(), is_in(client)) == (1, 0, False)
    assert AuditEntry.objects.filter(action="user.sign_in_failed").count() == 2


def test_the_code_and_deactivation_still_apply(configure, reader, client):
    users.set_sso_id(COMMAND_LINE, reader, "s-1")
    key = enrol(signed_in(reader))
    assert client.get(way_back(client, sub="s-1")).url == "/sign-in/code/"
    assert not is_in(client)
    client.post("/sign-in/code/", {"code": totp.code(key)})
    assert is_in(client)
    users.set_active(COMMAND_LINE, reader, False)
    assert client.get(way_back(client, sub="s-1")).status_code == 403


@pytest.mark.parametrize(("subject", "status"), [("s-1", 302), ("s-2", 403), ("s-3", 502)])
def test_an_email_address_counts_only_if_verified(configure, reader, client, subject, status):
    configure(CLAIM="email")
    users.set_sso_id(COMMAND_LINE, reader, "a@clinic.test")
    assert client.get(way_back(client, sub=subject)).status_code == status
    assert is_in(client) == (status == 302)


def test_an_answer_meant_for_another_browser_is_refused(configure, reader, admin, client):
    users.set_sso_id(COMMAND_LINE, reader, "s-1")
    assert client.get(way_back(signed_in(admin), sub="s-1")).status_code == 403
    assert not is_in(client)


def test_a_provider_that_fails_gives_a_message(configure, issuer, db, client):
    configure(ISSUER=f"{issuer}/nothing")
    assert "does not answer" in client.get("/sign-in/sso/").text
    configure(CLIENT_SECRET="wrong")
    assert "did not finish" in client.get(way_back(client, sub="s-1")).text
