import shutil

import pytest
from django.core.management import call_command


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
