"""The compose file as Compose resolves it, and its commands run without Docker."""

import json
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack

import pytest

from tests.deployment.installing import ROOT
from tests.support.server import eventually
from tests.support.services import program

DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()
SECRETS = {
    "OCT_TRIAGE_SECRET_KEY": "k" * 64,
    "POSTGRES_PASSWORD": 'p@ss:/w#rd %41 $HOME "?&',
    "REDIS_PASSWORD": "r3dis_pass-word",
}


def configure(folder, settings):
    """`docker compose config`, after a user has copied env.example and added these settings."""
    compose = shutil.which("docker-compose") or pytest.skip("docker-compose is not installed")
    shutil.copy(ROOT / "docker/compose.yaml", folder)
    lines = [f"{name}='{value}'\n" for name, value in settings.items()]
    (folder / ".env").write_text((ROOT / "docker/env.example").read_text() + "".join(lines))
    command = [compose, "--profile=*", "config", "--format=json"]
    return subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True)


def resolve(folder, **settings):
    done = configure(folder, SECRETS | settings)
    assert (done.returncode, done.stderr) == (0, "")
    # Its output is a compose file again, in which a dollar is doubled.
    return json.loads(done.stdout.replace("$$", "$"))["services"]


def instructions(name):
    """The Dockerfile's lists after this word, in order."""
    return [json.loads(found) for found in re.findall(rf"^ *{name} (\[.*)", DOCKERFILE, re.M)]


class Stack:
    """Only host names, addresses, ports and the paths of volumes differ from the file's."""

    def __init__(self, place, services):
        self.place = place
        with ExitStack() as held:
            free = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(4)]
            ports = [listener.getsockname()[1] for listener in free]
        self.ports = dict(zip((5432, 6379, 8000, 11112), ports, strict=True))
        changes = {
            r"(?<=@)(postgres|redis)(?=:)|0\.0\.0\.0": "127.0.0.1",
            "redis-server": "redis-server --bind 127.0.0.1",
            r'(?<=")/(?=(data|incoming)")': f"{place.folder}/",
            **{rf"\b{port}\b": str(ours) for port, ours in self.ports.items()},
        }
        text = json.dumps({name: _as_run(service) for name, service in services.items()})
        for pattern, replacement in changes.items():
            text = re.sub(pattern, replacement, text)
        self.services = json.loads(text)

    def variables(self, name):
        return self.services[name]["variables"]

    def start(self, name, copy=""):
        self.place.start(name + copy, self.services[name]["command"], self.variables(name))

    def start_postgres(self):
        """What the entry point of PostgreSQL's image does with its variables."""
        variables = self.variables("postgres")
        user, initdb = variables["POSTGRES_USER"], program("initdb")
        variables |= {"PGDATA": "database", "PGPORT": str(self.ports[5432])}
        variables["PATH"] = f"{self.place.variables['PATH']}:{initdb.parent}"
        self.place.put("password", variables["POSTGRES_PASSWORD"].encode())
        options = ["--pwfile=password", "--no-sync", *variables["POSTGRES_INITDB_ARGS"].split()]
        self.place.run([initdb, f"--username={user}", *options], variables)
        self.place.run(["postgres", "--single", "postgres"], variables, f"CREATE DATABASE {user}\n")
        self.services["postgres"]["command"] += ["-h", "127.0.0.1", "-k", str(self.place.folder)]
        self.start("postgres")

    def is_healthy(self, name):
        kind, *check = self.services[name]["check"]
        command = {"CMD": check, "CMD-SHELL": ["sh", "-c", *check]}[kind]
        return self.place.call(command, self.variables(name)).returncode == 0

    def wait_until_healthy(self, *names):
        for name in names:
            eventually(lambda name=name: self.is_healthy(name))


def _as_run(service):
    command, variables = service["command"], service["environment"]
    if service["image"].startswith("oct-triage:"):
        command = [*instructions("ENTRYPOINT")[0], *command]
        of_image = dict(re.findall(r"^ENV (OCT_TRIAGE_\w+)=(.*)", DOCKERFILE, re.M))
        # Here tini is not process 1.
        variables = of_image | variables | {"TINI_SUBREAPER": "1"}
    return {"command": command, "variables": variables, "check": service["healthcheck"].get("test")}
