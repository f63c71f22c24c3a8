"""`oct-triage demo`: the whole product on a throwaway installation."""

import os
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from scoring.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--scans", type=Path, help="a folder or file (default: synthetic eyes)")
    parser.add_argument("--each-image", action="store_true", help="each image is its own scan")
    parser.add_argument("--port", type=int, default=8000, help="default 8000; 0 picks one")


def run(options: Namespace) -> int:
    scans = options.scans.expanduser() if options.scans else None
    if scans and not scans.exists():
        raise InputError(f"There is no folder or file {scans}.")
    with tempfile.TemporaryDirectory(prefix="oct-triage-demo-", ignore_cleanup_errors=True) as home:
        _start_django(home)
        from triage.operations import demo_data, installation, supervisor

        with supervisor.listening(options.port) as listener:
            installation.prepare()
            logins = demo_data.add_users()
            if scans:
                demo_data.load(scans, each_image=options.each_image)
            else:
                demo_data.load_synthetic_eyes()
            print(f"\nOCT Triage is at {supervisor.address(listener)}\n\n{logins}\n")
            print("Scans join the worklist as they are scored. Not a certified medical device.")
            print("Ctrl-C stops the demo and deletes its data.", flush=True)
            supervisor.run(listener)
    return 0


def _start_django(home: str) -> None:
    """Nothing that points to a real installation may reach the demo's settings."""
    import django

    for name in list(os.environ):
        if name == "DATABASE_URL" or name.startswith(("CELERY_", "OCT_TRIAGE_")):
            del os.environ[name]
    os.environ.update(OCT_TRIAGE_HOME=home, DJANGO_SETTINGS_MODULE="triage.config.settings")
    django.setup()
