import sys

from django.core.management.base import BaseCommand, CommandParser

from scoring.progress import progress_bars
from triage.audit import hash_chain, triggers
from triage.errors import StoreUnavailable
from triage.operations import installation, integrity
from triage.reports import list_views

UNFINISHED = 3


class Command(BaseCommand):
    help = "Check the audit trail's hash chain and every stored file. Exits 0 if all is intact."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--head",
            action="append",
            default=[],
            help="an earlier audit fingerprint (chain head), to detect truncation; may be repeated",
        )
        parser.add_argument("--no-files", action="store_true", help="check only the audit trail")

    def handle(self, *, head: list[str], no_files: bool, **_: object) -> None:
        known = [hash_chain.Head.parse(text) for text in head]
        installation.require()
        self.faults = files = 0
        for faults in (hash_chain.faults(known), list_views.faults()):
            for fault in faults:
                self._report(fault)
        try:
            with progress_bars() as progress:
                stored = () if no_files else integrity.stored_files()
                for file in progress.track(stored, description="Files"):
                    self._report(file.fault())
                    files += 1
        except StoreUnavailable as error:
            self.stdout.write(f"Not finished, after {files:,} files. {error}")
            sys.exit(1 if self.faults else UNFINISHED)
        if triggers.missing():
            self.stdout.write(
                "The trail's triggers were removed. `oct-triage migrate` restores them."
            )
        if self.faults:
            self.stdout.write(f"Not whole. Faults: {self.faults:,}.")
            sys.exit(1)
        last = hash_chain.head()
        self.stdout.write(f"Whole: {last.position:,} audit entries and {files:,} files.")
        if not known:
            self.stdout.write("To rule out a cut-off tail too, give an earlier head with --head.")
        self.stdout.write(f"Chain head: {last}")

    def _report(self, fault: str | None) -> None:
        if fault:
            self.faults += 1
            self.stdout.write(fault)
