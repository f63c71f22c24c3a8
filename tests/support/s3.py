"""A real S3-compatible server, SeaweedFS, on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from celery.platforms import set_pdeathsig

from tests.support.server import PATIENCE_SECONDS

KEY, SECRET = "triage", "only-for-tests"
PARTS = ("master", "volume", "filer", "s3")


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [one.getsockname()[1] for one in sockets]


class S3:
    def __init__(self, folder):
        self.folder, self.ports, self.process = folder, free_ports(2 * len(PARTS)), None
        self.endpoint, self.bucket = f"http://127.0.0.1:{self.ports[-2]}", "scans"
        self.client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3",
            endpoint_url=self.endpoint,
            config=Config(retries={"total_max_attempts": 1}, read_timeout=20, proxies={}),
        )

    def environment(self):
        """The settings of a new installation, under a prefix of its own."""
        return {
            "OCT_TRIAGE_S3_BUCKET": self.bucket,
            "OCT_TRIAGE_S3_PREFIX": f"tests/{uuid.uuid4().hex}",
            "OCT_TRIAGE_S3_ENDPOINT": self.endpoint,
            "OCT_TRIAGE_SECRET_KEY": "shared-by-every-host-of-this-test-" * 2,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }

    def use(self, settings, monkeypatch):
        """Point this process at a new prefix, and return the settings for others."""
        environment = self.environment()
        for name, value in environment.items():
            if name.startswith("OCT_TRIAGE_S3_"):
                setattr(settings, name.removeprefix("OCT_TRIAGE_"), value)
            elif not name.startswith("OCT_TRIAGE_"):
                monkeypatch.setenv(name, value)
        return environment

    def names(self, prefix):
        listed = self.client.list_objects_v2(Bucket=self.bucket, Prefix=f"{prefix}/")
        return {one["Key"].removeprefix(f"{prefix}/") for one in listed.get("Contents", ())}

    def folders(self, environment):
        names = self.names(environment["OCT_TRIAGE_S3_PREFIX"])
        return {name.partition("/")[0] for name in names}

    def start(self):
        identity = {
            "name": KEY,
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = [f"-{part}.port{kind}" for part in PARTS for kind in ("", ".grpc")]
        command = [
            *("weed", "server", "-s3", "-s3.config=s3.json", "-dir=.", "-ip=127.0.0.1"),
            *("-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            "-master.peers=none",
            *("-master.volumeSizeLimitMB=1024", "-volume.max=50", "-volume.minFreeSpace=0"),
            *(f"{flag}={port}" for flag, port in zip(ports, self.ports, strict=True)),
        ]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                command,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                preexec_fn=lambda: set_pdeathsig("SIGKILL"),
            )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._takes_files():
            is_starting = self.process.poll() is None and time.monotonic() < deadline
            assert is_starting, (self.folder / "log").read_text()
            time.sleep(0.1)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        for part, port in zip(PARTS, self.ports[1::2], strict=True):
            Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)

    @contextmanager
    def frozen(self):
        """Connections open, and are never answered."""
        os.kill(self.process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self.process.pid, signal.SIGCONT)

    def _takes_files(self):
        with suppress(BotoCoreError, ClientError):
            with suppress(ClientError):
                self.client.create_bucket(Bucket=self.bucket)
            # It takes one file at once, and the next only after warming up for 15 seconds.
            return [self.client.put_object(Bucket=self.bucket, Key=key, Body=b"x") for key in "ab"]


@contextmanager
def running():
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's weed is not on PATH")
    with tempfile.TemporaryDirectory(prefix="oct-triage-s3-") as folder:
        server = S3(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def s3():
    with running() as server:
        yield server
