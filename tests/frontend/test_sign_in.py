import time
from types import SimpleNamespace

import pytest
from allauth.mfa.models import Authenticator
from django.test import Client

from tests.support import totp
from tests.support.factories import make_user, signed_in, with_token
from tests.support.sign_in import PASSWORD, enrol, is_in, sign_in
from triage.accounts import sessions
from triage.models import AuditEntry

PAGE_LOAD = {"Accept": "text/html"}


@pytest.fixture
def user(site):
    return make_user("user", "reader", site, password=PASSWORD)


def test_a_code_is_needed_and_works_once(user, client):
    earlier = signed_in(user)
    key = enrol(own := signed_in(user))
    assert (is_in(own), is_in(earlier)) == (True, False)
    assert key not in str(list(Authenticator.objects.values()))
    assert sign_in(client, next="/decisions/").url == "/sign-in/code/"
    assert "Incorrect" in client.post("/sign-in/code/", {"code": "abcdef"}).text
    assert not is_in(client)
    used = totp.code(key)
    assert client.post("/sign-in/code/", {"code": used}).url == "/decisions/"
    sign_in(other := Client())
    other.post("/sign-in/code/", {"code": used})
    assert (is_in(client), is_in(other)) == (True, False)
    actions = AuditEntry.objects.filter(user=user, action__startswith="user").order_by("pk")
    expected = ["totp_add", "sign_in_failed", "sign_in", "sign_in_failed"]
    assert [entry.action.removeprefix("user.") for entry in actions] == expected


def test_wrong_codes_are_limited_even_across_sign_ins(user):
    key = enrol(signed_in(user))
    for code in ["abcdef"] * 5 + [totp.code(key)]:
        sign_in(client := Client())
        response = client.post("/sign-in/code/", {"code": code})
    assert ("Too many" in response.text, is_in(client)) == (True, False)


def test_a_changed_secret_key_says_what_to_do(user, client, settings):
    key = enrol(signed_in(user))
    settings.SECRET_KEY = "another"
    sign_in(client)
    assert "Ask an admin" in client.post("/sign-in/code/", {"code": totp.code(key)}).text


def test_a_site_that_requires_a_code_opens_nothing_without_one(site, user, admin):
    client, token = signed_in(user), with_token(user)
    signed_in(admin).post(f"/sites/{site.pk}/", {"name": "Clinic", "requires_totp": "on"})
    assert client.get("/worklist/").url == "/account/authenticator/"
    assert (is_in(client), is_in(token)) == (False, True)
    enrol(client)
    assert is_in(client)
    enrol(pages := signed_in(admin))
    pages.post(f"/users/{user.pk}/remove-authenticator/")
    assert not is_in(client)
    assert sign_in(client).url == "/"
    assert client.get("/worklist/").url == "/account/authenticator/"


def test_wrong_passwords_stop_neither_colleagues_nor_the_users_own_browser(site, user):
    make_user("next-desk", "reader", site, password=PASSWORD)
    sign_in(own := Client())
    own.post("/sign-out/")
    sign_in(shared := Client(), "next-desk")
    spellings = ["user", " user", "\uff55ser", "user", "user", "user"]
    assert [sign_in(shared, one, "x").status_code for one in spellings] == [200] * 5 + [429]
    assert sign_in(Client()).status_code == 429
    assert [sign_in(Client(), "nobody").status_code for _ in range(6)][-1] == 429
    assert sign_in(Client(), "next-desk").status_code == sign_in(own).status_code == 302


def test_the_limit_lapses_and_a_success_clears_it(user, monkeypatch):
    for _ in range(2):
        for _ in range(4):
            sign_in(Client(), password="x")
        assert sign_in(Client()).status_code == 302
    for _ in range(6):
        sign_in(Client(), password="x")
    later = time.time() + 301
    monkeypatch.setattr(time, "time", lambda: later)
    assert sign_in(Client()).status_code == 302


@pytest.mark.parametrize("name", ["", "a\0b", "x" * 5000])
def test_an_odd_name_is_only_a_wrong_one(db, client, name):
    assert "do not match" in sign_in(client, name).text


@pytest.fixture
def wait(monkeypatch):
    clock = [time.time()]
    monkeypatch.setattr(sessions, "time", SimpleNamespace(time=lambda: clock[0]))
    return lambda minutes: clock.append(clock.pop() + 60 * minutes)


def test_polling_does_not_keep_a_session_alive(user, client, wait):
    sign_in(client)
    for _ in range(2):
        wait(14)
        assert client.get("/worklist/", headers={"Accept": "*/*"}).status_code == 200
        assert client.post("/api/v1/worklist/next/").status_code == 204
    assert client.get("/session/").json()["seconds_left"] == pytest.approx(120)
    wait(3)
    assert client.post("/session/").json() == {"seconds_left": 0}
    assert client.get("/api/v1/worklist/").status_code == 401
    assert AuditEntry.objects.get(action="user.sign_out").details == {"timed_out": True}


def test_activity_keeps_a_session_alive_for_twelve_hours(user, client, wait):
    sign_in(client)
    for turn in range(28):
        wait(25)
        client.post("/session/") if turn % 2 else client.get("/", headers=PAGE_LOAD)
        assert is_in(client)
    wait(25)
    assert not is_in(client)


def test_changing_ones_password_needs_the_old_one_and_ends_other_sessions(user):
    own, other = signed_in(user), signed_in(user)
    new = dict.fromkeys(["new_password", "new_password_again"], "another long phrase")
    own.post("/account/", {"present_password": "x", **new})
    assert is_in(other)
    own.post("/account/", {"present_password": PASSWORD, **new})
    assert (is_in(own), is_in(other)) == (True, False)
    assert sign_in(other, password="another long phrase").status_code == 302
