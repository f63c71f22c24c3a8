"""Driving a real installation from outside."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from celery.platforms import set_pdeathsig

COMMAND = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]
PATIENCE_SECONDS = 240
"""Only a failing test waits this long, so it allows for a very busy machine."""


def eventually(check, progress=lambda: None):
    """The first true value of `check()`. The wait starts afresh whenever `progress()` changes."""
    seen, deadline = None, time.monotonic() + PATIENCE_SECONDS
    while not (result := check()):
        if seen != (seen := progress()):
            deadline = time.monotonic() + PATIENCE_SECONDS
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)
    return result


class Server:
    def __init__(self, home, environment):
        self.home, self.command = home, COMMAND
        self.environment = {**os.environ, **environment, "OCT_TRIAGE_HOME": str(home)}
        self.log = home.with_suffix(".log")
        self.process = self.url = self.token = None

    def run(self, *arguments, stdin=""):
        done = subprocess.run(
            [*self.command, *arguments],
            env=self.environment,
            input=stdin,
            text=True,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def add_token(self):
        return self.run("user", "add", "api", "--role=admin", "--token").split()[-1]

    def start(self, *arguments):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*self.command, *(arguments or ["serve"]), "--port=0"],
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
                # A test run that is killed leaves no server behind.
                preexec_fn=lambda: set_pdeathsig("SIGTERM"),
            )
        self.url = self.printed(r"http://127\S+/")[0]
        assert self.request("healthz") == b"ok\n"

    def printed(self, pattern):
        def search():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return eventually(search)

    def processes(self):
        """The command line of each living process of this installation, by id."""
        listing = subprocess.check_output(["ps", "-Awwo", "pgid=,pid=,stat=,args="], text=True)
        rows = (line.split(maxsplit=3) for line in listing.splitlines())
        group = str(self.process.pid)
        return {int(row[1]): row[3] for row in rows if row[0] == group and row[2][0] != "Z"}

    def signal_all(self, number):
        """As a terminal does."""
        os.killpg(self.process.pid, number)
        return self.process.wait(PATIENCE_SECONDS)

    def stop(self):
        if self.process:
            with suppress(ProcessLookupError):
                self.signal_all(signal.SIGKILL)
            print(self.log.read_text())

    def request(self, path, body=None, content_type="application/json"):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        request = Request(self.url + path, body, headers)
        with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE_SECONDS) as response:
            return response.read()

    def api(self, path, body=None):
        return json.loads(self.request(f"api/v1/{path}", body and json.dumps(body).encode()))

    def upload(self, content, patient_id="", **options):
        boundary = uuid.uuid4().hex
        field = f"--{boundary}\r\nContent-Disposition: form-data; name="
        values = {"patient_id": patient_id, **options}
        start = "".join(f'{field}"{name}"\r\n\r\n{value}\r\n' for name, value in values.items())
        start += f'{field}"file"; filename="a.zip"\r\n\r\n'
        body = start.encode() + content + f"\r\n--{boundary}--\r\n".encode()
        kind = f"multipart/form-data; boundary={boundary}"
        return json.loads(self.request("api/v1/uploads/", body, kind))

    def ranked(self, count):
        """The worklist, once it has this many scans and each has a band."""

        def check():
            scans = self.api("worklist/")["results"]
            return len(scans) == count and all(scan["band"] for scan in scans) and scans

        return eventually(check)
