import subprocess

import pytest

from tests.support.server import COMMAND

pytestmark = pytest.mark.any_engine

PUBLISHED = {"OCT_TRIAGE_HOSTS": "triage.clinic.test"}
SIGN_IN_PAGE = """
from django.test import Client
client = Client(headers={"Host": "triage.clinic.test"})
page = client.get("/sign-in/", headers={"X-Forwarded-Proto": "https"})
print(client.get("/sign-in/").url, page.cookies, page.headers)
"""


@pytest.mark.parametrize(
    ("environment", "is_clean"),
    [({}, True), (PUBLISHED, True), ({**PUBLISHED, "OCT_TRIAGE_BEHIND_TLS_PROXY": "0"}, False)],
)
def test_the_deployment_check_objects_only_to_publishing_without_tls(
    installation, environment, is_clean
):
    command = [*COMMAND, "check", "--deploy", "--fail-level=WARNING"]
    environment = installation.environment | environment
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode == 0) == is_clean, done.stderr


def test_naming_a_host_turns_on_tls(installation):
    installation.environment |= PUBLISHED
    printed = installation.run("shell", "--command", SIGN_IN_PAGE)
    assert "https://triage.clinic.test/sign-in/" in printed
    assert "; Secure" in printed
    assert "Strict-Transport-Security" in printed
