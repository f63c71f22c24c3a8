import sys
from pathlib import Path

from django.core.management.base import BaseCommand, CommandParser

from triage.operations.backup import create
from triage.operations.backup.errors import explain_errors


class Command(BaseCommand):
    help = "Copy the database, scans, models and key to a folder, while the installation runs."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a new or empty folder")
        parser.add_argument(
            "--reuse",
            type=Path,
            metavar="EARLIER",
            help="an earlier backup on the same disk, whose files are hard-linked, not copied",
        )

    def handle(self, *, path: Path, reuse: Path | None, **_: object) -> None:
        with explain_errors("No backup was made."):
            manifest = create.back_up(path.resolve(), self.stderr.write, reuse)
        rows = sum(table["rows"] for table in manifest["tables"].values())
        self.stdout.write(f"Backed up {rows:,} rows and {manifest['files']:,} files to {path}.")
        self.stdout.write(f"Chain head: {manifest['chain_head']}")
        if faults := manifest["faults"]:
            self.stderr.write(f"Not whole. Faults in stored files: {faults:,}. All else is saved.")
            sys.exit(1)
