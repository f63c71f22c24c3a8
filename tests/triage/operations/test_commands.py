import io
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import call_command

from scoring.errors import InputError
from tests.support.server import COMMAND, eventually
from triage import __version__
from triage.accounts import users
from triage.models import ApiToken, User
from triage.operations import installation


@pytest.fixture
def add_user(site, monkeypatch, capsys):
    # SQLite cannot migrate inside the test's transaction.
    monkeypatch.setattr(installation, "call_command", lambda *_, **__: None)

    def add(*arguments, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        call_command("user", "add", *arguments, "--role=reader")
        return capsys.readouterr().out

    return add


def test_a_token_is_printed_last_and_never_stored(add_user):
    token = add_user("robot", "--token").split()[-1]
    assert not users.find_token(token).user.has_usable_password()
    assert token not in str(ApiToken.objects.values())


@pytest.mark.parametrize(
    ("name", "typed", "cause"),
    [
        ("new", "", "Give a password"),
        ("new", "password\n", "too common"),
        ("(worker)", "a long phrase\n", "valid username"),
        ("reader", "a long phrase\n", "already exists"),
    ],
)
def test_a_bad_user_is_refused_with_the_cause(add_user, reader, name, typed, cause):
    with pytest.raises(InputError, match=cause):
        add_user(name, typed=typed)
    assert User.objects.count() == 1


def test_with_several_sites_one_must_be_named(add_user):
    call_command("site", "add", "North")
    with pytest.raises(InputError, match="Clinic, North"):
        add_user("robot", "--token")
    add_user("robot", "--token", "--site=North")
    assert User.objects.get().sites.get().name == "North"


def test_help_needs_no_home(tmp_path):
    environment = {**os.environ, "OCT_TRIAGE_HOME": str(tmp_path / "home")}
    assert "serve" in subprocess.check_output([*COMMAND, "--help"], env=environment, text=True)
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("help", 0, "Score scans, with no database"),
        ("help score", 0, "--each-image"),
        ("version", 0, __version__),
        ("scor", 1, "Did you mean score?"),
        ("createsuperuser", 1, "user add NAME --role admin"),
        ("xyzzy", 1, "oct-triage --help"),
    ],
)
def test_a_guessed_command_leads_to_the_real_one(words, status, said):
    done = subprocess.run([*COMMAND, *words.split()], capture_output=True, text=True)
    assert done.returncode == status
    assert said in done.stdout + done.stderr


@pytest.mark.parametrize("words", ["verify", "report audit.csv", "migrate"])
def test_a_database_that_is_down_is_one_plain_line(tmp_path, words):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgres://triage@127.0.0.1:{deaf.getsockname()[1]}/triage"
        environment = {**os.environ, "OCT_TRIAGE_HOME": str(tmp_path), "DATABASE_URL": url}
        command = [*COMMAND, *words.split()]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "The database is not available." in done.stderr
    assert "Connection refused" in done.stderr


def test_the_web_process_never_imports_torch():
    code = "import sys, triage.config.wsgi; print('frontend.views.scans' in sys.modules, 'torch' in sys.modules)"  # noqa: E501
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False\n"


def test_a_busy_port_is_one_plain_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = f"--port={taken.getsockname()[1]}"
        done = subprocess.run([*COMMAND, "serve", port], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "choose another with --port" in done.stderr


@pytest.mark.any_engine
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_stopping_serve_stops_its_children_and_leaves_private_files(server, number):
    server.upload(b"not a scan")
    eventually(lambda: server.api("uploads/1/")["state"] == "done")
    server.process.send_signal(number)
    assert eventually(lambda: not server.processes())
    assert not [path for path in server.home.rglob("*") if path.stat().st_mode & 0o077]


def start_demo(server, *arguments):
    server.environment["TMPDIR"] = str(server.home.parent)
    server.start("demo", *arguments)
    server.token = server.printed(r"oct_\w+")[0]


def test_the_demo_ranks_synthetic_eyes_and_leaves_nothing_behind(empty_installation):
    installation = empty_installation
    start_demo(installation)
    scans = installation.ranked(8)
    assert {scan["device"] for scan in scans} == {"Synthetic phantom"}
    assert (scans[0]["band"], scans[-1]["band"]) == ("flagged", "low")
    assert installation.signal_all(signal.SIGINT) == 0
    assert eventually(lambda: not installation.processes())
    assert not installation.home.exists()
    assert not list(Path(installation.environment["TMPDIR"]).glob("oct-triage-demo-*"))
    assert "Traceback" not in installation.log.read_text()


def test_the_demo_flags_the_real_amd_eye_alone(empty_installation, data):
    installation = empty_installation
    start_demo(installation, "--scans", data / "heyex-xml")
    first, *healthy = installation.ranked(3)
    uploads = installation.api("uploads/")["results"]
    (amd,) = [upload for upload in uploads if upload["file_name"].endswith("amd-1")]
    assert (first["id"], first["band"]) == (amd["items"][0]["scan"], "flagged")
    assert {scan["band"] for scan in healthy} <= {"low", "borderline"}
    assert first["identity_held"]
    assert {scan["patient_id"] for scan in healthy} == {None, first["patient_id"]}
