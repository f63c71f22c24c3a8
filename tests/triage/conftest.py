import shutil

import pytest
from django.core.management import call_command

from tests.support.factories import with_token
from tests.support.feedback import use_model
from tests.support.identities import REASON


@pytest.fixture
def home(worker_model, settings, tmp_path):
    """A home of the test's own, so that every file in it is accounted for."""
    shutil.copytree(settings.HOME / "models", tmp_path / "home" / "models")
    settings.HOME = tmp_path / "home"
    (settings.HOME / "tmp").mkdir()
    return settings.HOME


@pytest.fixture
def verify(capsys):
    """Gives the command's exit status and output."""

    def run(*arguments):
        try:
            call_command("verify", *arguments)
        except SystemExit as stop:
            return stop.code, capsys.readouterr().out
        return 0, capsys.readouterr().out

    return run


@pytest.fixture
def post(admin):
    client = with_token(admin)
    return lambda path, **body: client.post(
        f"/api/v1/{path}/", {"reason": REASON, **body}, content_type="application/json"
    )


@pytest.fixture
def model(site):
    return use_model(site)


@pytest.fixture
def api(admin):
    """Calls the API as an admin, checks the status and returns the body."""
    client = with_token(admin)

    def call(path, status=200, **fields):
        url = f"/api/v1/{path}"
        is_post = status != 200 or fields
        response = client.post(url, fields) if is_post else client.get(url)
        assert response.status_code == status, response.content
        return response.json() if response.content else None

    return call
