"""Signing a test client in through the real pages."""

from tests.support import totp

PASSWORD = "a phrase for this test"


def sign_in(client, name="user", password=PASSWORD, **more):
    return client.post("/sign-in/", {"username": name, "password": password, **more})


def is_in(client):
    return client.get("/api/v1/worklist/").status_code == 200


def enrol(client):
    key = client.get("/account/authenticator/").context["form"].secret
    assert client.post("/account/authenticator/", {"code": totp.code(key)}).url == "/account/"
    return key
