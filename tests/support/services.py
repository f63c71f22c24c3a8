"""A PostgreSQL and a Redis of a test's own, on loopback, which it may kill and start again."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
import redis
from celery.platforms import set_pdeathsig

from tests.support.server import PATIENCE_SECONDS, eventually


class Service:
    """Runs inside `with`. It keeps its port and its folder from one start to the next."""

    user = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="oct-triage-service-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        """Call from a thread that outlives the server, which stops when that thread ends."""
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                user=self.user,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: set_pdeathsig("SIGINT"),
            )

        def is_up():
            assert self.process.poll() is None, log.read_text()
            with suppress(psycopg.OperationalError, redis.RedisError):
                return self.answers()

        eventually(is_up)

    def stop(self, number=signal.SIGINT):
        """In good order, without waiting for clients."""
        self.process.send_signal(number)
        self.process.wait(PATIENCE_SECONDS)

    def kill(self):
        """As a crash: nothing is saved."""
        self.stop(self.CRASH)


class Postgres(Service):
    # An immediate shutdown takes every backend with it, and the next start replays the log.
    CRASH = signal.SIGQUIT
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.getuid() == 0 else None

    @property
    def url(self):
        return f"postgres://triage@127.0.0.1:{self.port}/postgres"

    def prepare(self):
        options = "-D data --username triage --auth trust --encoding UTF8 --no-locale --no-sync"
        command = [program("initdb"), *options.split()]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        # Only the machine's own crash could lose what is not flushed.
        options = f"-D data -h 127.0.0.1 -p {self.port} -k {self.folder} -c fsync=off"
        return [program("postgres"), *options.split()]

    def answers(self):
        with psycopg.connect(self.url):
            return True


class Redis(Service):
    CRASH = signal.SIGKILL

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        return [program("redis-server"), *options]

    def client(self):
        return redis.Redis.from_url(self.url)

    def answers(self):
        with self.client() as client:
            return client.ping()

    def flush(self):
        with self.client() as client:
            client.flushall()


@contextmanager
def own_servers():
    """Both servers, and the settings that lead to them."""
    with Postgres() as database, Redis() as broker:
        yield database, broker, {"DATABASE_URL": database.url, "CELERY_BROKER_URL": broker.url}


def program(name):
    """Debian keeps PostgreSQL's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return debian[-1] if debian else shutil.which(name) or pytest.skip(f"{name} is not installed")
