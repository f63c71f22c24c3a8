"""A virtual environment with nothing in it but the product and what the product declares."""

import os
import re
import shutil
import stat
import subprocess
import sys
import tomllib
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.server import PATIENCE_SECONDS, Server

ROOT = Path(__file__).parent.parent.parent
IS_ROOT = os.getuid() == 0
# As in a container. Root's own Python may lie where nobody else can read it.
PYTHON = "/usr/bin/python3" if IS_ROOT else sys.executable
UNPRIVILEGED = ["setpriv", "--no-new-privs", "--pdeathsig=TERM"]
if IS_ROOT:
    UNPRIVILEGED += ["--reuid=nobody", "--regid=nogroup", "--clear-groups", "--bounding-set=-all"]


def output(*command, cwd=None):
    # The product's settings have made this process's files private.
    done = subprocess.run(command, cwd=cwd, umask=0o022, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def source_files(*paths):
    """What git has, or would add."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *paths]
    return [name for name in output(*listing, cwd=ROOT).splitlines() if (ROOT / name).exists()]


def build_wheel(folder):
    """From only the files that reach Docker."""
    for name in source_files(*re.findall("^!(.+)", (ROOT / ".dockerignore").read_text(), re.M)):
        (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / "source" / name)
    # Installing from git proves that the declared build requirements suffice.
    options = ("--no-deps", "--no-build-isolation")
    output(sys.executable, "-m", "pip", "wheel", *options, "./source", cwd=folder)
    (wheel,) = folder.glob("*.whl")
    return wheel


def required_by(requirements):
    """The names of these installed packages, and of all that they require in turn."""
    waiting, seen = [(line, "") for line in requirements], set()
    while waiting:
        line, extra = waiting.pop()
        wanted = Requirement(line)
        if wanted.marker and not wanted.marker.evaluate({"extra": extra}):
            continue
        for part in {(canonicalize_name(wanted.name), one) for one in ("", *wanted.extras)} - seen:
            seen.add(part)
            waiting += [(line, part[1]) for line in metadata.requires(wanted.name) or ()]
    return {name for name, _ in seen}


def _link_or_copy(source, destination):
    """Whoever the product runs as must be able to read it."""
    if source.stat().st_mode & stat.S_IROTH:
        with suppress(OSError):
            return os.link(source, destination)
    shutil.copy2(source, destination)
    destination.chmod(0o755)


class CleanEnvironment:
    def __init__(self, folder):
        self.folder, self.source = folder, None
        folder.chmod(0o755)
        output(PYTHON, "-m", "venv", "--without-pip", folder / "venv")
        self._borrow_dependencies()
        # As constraints, the pins choose versions and add no package.
        self.pins = folder / "pins.txt"
        self.pins.write_text(re.sub(r"\[.*\]", "", (ROOT / "requirements.txt").read_text()))
        self.variables = {
            "PATH": f"{folder}/venv/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HOME": str(self.new_folder("user")),
        }

    def _borrow_dependencies(self):
        """Links in what pip would download, 6 GB, and nothing else. Pip still checks the set."""
        version = f"python{sys.version_info.major}.{sys.version_info.minor}"
        packages = self.folder / "venv/lib" / version / "site-packages"
        if not packages.exists():
            return
        declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
        files = {
            packages / file: file.locate()
            for name in required_by(declared)
            for file in metadata.files(name)
            if file.parts[0] != ".."
        }
        for folder in {path.parent for path in files}:
            folder.mkdir(parents=True, exist_ok=True)
        output("find", packages, "-type", "d", "-exec", "chmod", "755", "{}", "+")
        for path, installed in files.items():
            with suppress(FileNotFoundError):
                _link_or_copy(installed, path)

    def new_folder(self, name):
        """One that belongs to the user whom the product runs as."""
        (self.folder / name).mkdir()
        if IS_ROOT:
            shutil.chown(self.folder / name, "nobody")
        return self.folder / name

    def install(self, source):
        """In place of the last copy of the product. Its dependencies, 6 GB, stay."""
        if source != self.source:
            self._pip("uninstall", "--yes", "oct-triage")
            assert not list(self.folder.glob("venv/lib/*/site-packages/triage"))
            self._pip("install", f"--constraint={self.pins}", source)
            self.source = source

    def _pip(self, *arguments):
        python = f"--python={self.folder}/venv/bin/python"
        output(sys.executable, "-m", "pip", python, *arguments, cwd=self.folder)


class Place:
    """A working folder, far from the checkout, and the processes that were started in it."""

    def __init__(self, clean, name):
        self.folder = clean.new_folder(name)
        self.variables = clean.variables
        self.processes = {}

    def put(self, name, content):
        (self.folder / name).write_bytes(content)
        (self.folder / name).chmod(0o644)

    def call(self, command, variables, stdin=""):
        return subprocess.run(
            [*UNPRIVILEGED, *command],
            env=self.variables | variables,
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE_SECONDS,
        )

    def run(self, command, variables, stdin=""):
        done = self.call(command, variables, stdin)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, name, command, variables):
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [*UNPRIVILEGED, *command],
                env=self.variables | variables,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def stop(self, name):
        self.processes[name].terminate()
        return self.processes[name].wait(PATIENCE_SECONDS)

    def close(self):
        for process in self.processes.values():
            process.terminate()
        for name, process in self.processes.items():
            process.wait(PATIENCE_SECONDS)
            print(f"--- {name}\n{self.log(name)}")

    def client(self, url, variables):
        """An admin's, for the API at this address."""
        client = Server(self.folder, {})
        add = ["oct-triage", "user", "add", "api", "--role=admin", "--token"]
        client.url, client.token = url, self.run(add, variables).split()[-1]
        return client
