import pytest

from tests.support.factories import make_user, signed_in
from triage.models import AuditEntry, Role


def test_sign_ins_failures_and_sign_outs_are_audited(site, client):
    make_user("reader", "reader", site, password="right")
    assert "do not match" in client.post("/sign-in/", {"username": "reader", "password": "x"}).text
    client.post("/sign-in/", {"username": "my-password", "password": "x"})
    response = client.post(
        "/sign-in/", {"username": "reader", "password": "right", "next": "//x.test"}
    )
    assert response.url == "/"
    client.post("/sign-out/")
    assert list(AuditEntry.objects.order_by("pk").values_list("actor", "action"))[1:] == [
        ("reader", "user.sign_in_failed"),
        ("(unknown)", "user.sign_in_failed"),
        ("reader", "user.sign_in"),
        ("reader", "user.sign_out"),
    ]


@pytest.mark.parametrize("role", Role.values)
def test_every_role_lands_on_a_page_of_its_own(site, role):
    assert signed_in(make_user("someone", role, site)).get("/", follow=True).status_code == 200


@pytest.mark.parametrize(("behind_proxy", "address"), [(False, "127.0.0.1"), (True, "192.0.2.2")])
def test_only_our_own_proxy_may_say_where_a_request_is_from(
    reader, settings, behind_proxy, address
):
    settings.BEHIND_TLS_PROXY = behind_proxy
    signed_in(reader).get("/worklist/", headers={"X-Forwarded-For": "192.0.2.1, 192.0.2.2"})
    assert AuditEntry.objects.latest("pk").address == address
