"""A small OpenID Connect provider on loopback. It checks the client's secret and PKCE proof."""

import json
import secrets
import threading
import time
from base64 import urlsafe_b64encode
from contextlib import contextmanager
from hashlib import sha256
from urllib.parse import parse_qsl, urlencode
from wsgiref.simple_server import make_server

import jwt

CLIENT_ID, CLIENT_SECRET = "triage", "a secret that is long enough to sign with"


class Provider:
    def __init__(self, people):
        self.people, self.grants, self.url = people, {}, ""

    def __call__(self, request, respond):
        body = request["wsgi.input"].read(int(request["CONTENT_LENGTH"] or 0)).decode()
        fields = dict(parse_qsl(f"{request['QUERY_STRING']}&{body}"))
        if request["PATH_INFO"] == "/authorize":
            self.grants[code := secrets.token_hex()] = fields
            back = urlencode({"code": code, "state": fields["state"]})
            respond("302 Found", [("Location", f"{fields['redirect_uri']}?{back}")])
            return []
        answer = self.answer(request, fields)
        respond("200 OK" if answer else "400 Bad Request", [("Content-Type", "application/json")])
        return [json.dumps(answer or {"error": "invalid_request"}).encode()]

    def answer(self, request, fields):
        match request["PATH_INFO"]:
            case "/.well-known/openid-configuration":
                return {
                    "issuer": self.url,
                    "authorization_endpoint": f"{self.url}/authorize",
                    "token_endpoint": f"{self.url}/token",
                    "userinfo_endpoint": f"{self.url}/userinfo",
                    "jwks_uri": f"{self.url}/keys",
                }
            case "/token":
                return self.tokens(fields)
            case "/userinfo":
                subject = request["HTTP_AUTHORIZATION"].removeprefix("Bearer ")
                return {"sub": subject, **self.people[subject]}

    def tokens(self, fields):
        grant = self.grants.pop(fields["code"])
        proof = urlsafe_b64encode(sha256(fields["code_verifier"].encode()).digest()).rstrip(b"=")
        if (fields["client_secret"], proof.decode()) != (CLIENT_SECRET, grant["code_challenge"]):
            return None
        claims = {"iss": self.url, "aud": CLIENT_ID, "sub": grant["sub"], "exp": time.time() + 60}
        return {"access_token": grant["sub"], "id_token": jwt.encode(claims, CLIENT_SECRET)}


@contextmanager
def running(people):
    """`people` gives each subject's claims. Posting `sub` to the sign-in address signs one in."""
    provider = Provider(people)
    with make_server("127.0.0.1", 0, provider) as server:
        provider.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield provider.url
        server.shutdown()
