import pytest
from django.test import Client
from django.utils import timezone

from tests.support.factories import make_user, signed_in, with_token
from tests.support.sign_in import PASSWORD, is_in, sign_in
from triage.models import ApiToken, AuditEntry, User


@pytest.fixture
def post(admin):
    client = signed_in(admin)
    return lambda url, **fields: client.post(url, fields, follow=True)


def test_a_user_is_added_and_given_another_role(post, site, client):
    fields = {"name": "user", "role": "auditor", "sites": site.pk}
    assert "too short" in post("/users/", **fields, password="short").text
    user = post("/users/", **fields, password=PASSWORD).context["person"]
    sign_in(client)
    assert not is_in(client)
    post(f"/users/{user.pk}/", role="reader", sites=site.pk)
    assert is_in(client)
    entry = AuditEntry.objects.get(action="user.change", actor="admin")
    assert entry.details == {"user": "user", "from_role": "auditor", "role": "reader"}


def test_a_token_is_shown_once_expires_and_can_be_revoked(post, reader):
    made = [post(f"/users/{reader.pk}/tokens/", name="PACS", days=30) for _ in range(3)]
    secrets = [page.context["secret"] for page in made]
    clients = [Client(headers={"Authorization": f"Bearer {one}"}) for one in secrets]
    assert secrets[0] not in made[1].text + str(list(ApiToken.objects.values()))
    first, second, _ = reader.tokens.order_by("pk")
    post(f"/users/{reader.pk}/tokens/{first.pk}/")
    reader.tokens.filter(pk=second.pk).update(expires_at=timezone.now())
    assert list(map(is_in, clients)) == [False, False, True]
    assert AuditEntry.objects.get(action="token.refuse").actor == "reader"
    assert "from 1 to 365" in post(f"/users/{reader.pk}/tokens/", name="x", days=10**12).text


def test_reactivating_brings_back_no_session_or_token(post, reader):
    clients = [signed_in(reader), with_token(reader)]
    for active in ("no", "yes"):
        post(f"/users/{reader.pk}/active/", active=active)
    assert not any(map(is_in, clients))
    assert is_in(signed_in(User.objects.get(pk=reader.pk)))


def test_an_admin_cannot_lock_themselves_out(post, site, admin):
    assert "another admin" in post(f"/users/{admin.pk}/", role="reader", sites=site.pk).text
    assert "another admin" in post(f"/users/{admin.pk}/active/", active="no").text
    assert User.objects.filter(role="admin", is_active=True).exists()


def test_an_admin_gains_no_way_into_another_site(post, site, other_site, reader):
    both = make_user("both", "reader", site, other_site)
    pages = [
        post(f"/users/{both.pk}/", role="admin", sites=site.pk, password=PASSWORD),
        post(f"/users/{both.pk}/tokens/", name="x", days=1),
        post(f"/users/{both.pk}/active/", active="no"),
        post(f"/users/{both.pk}/remove-authenticator/"),
        post(f"/users/{reader.pk}/", role="reader", sites=other_site.pk),
        post("/users/", name="new", role="admin", sites=other_site.pk),
    ]
    assert all("Nothing was changed" in one.text and "Elsewhere" not in one.text for one in pages)
    assert (list(other_site.users.all()), both.tokens.count()) == ([both], 0)
    assert [list(one.sites.all()) for one in pages[-1].context["people"]] == [[site]] * 3
    post(f"/users/{both.pk}/remove/")
    assert list(both.sites.all()) == [other_site]


def test_whoever_adds_a_site_is_its_admin(post, admin):
    assert "&lt;b&gt;North" in post("/sites/", name="<b>North").text
    assert admin.sites.count() == 2
    assert "Nothing was changed" in post("/sites/", name="Clinic").text
