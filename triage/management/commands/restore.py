import sys
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandParser

from triage.operations import installation
from triage.operations.backup import layout, restore
from triage.operations.backup.errors import explain_errors


class Command(BaseCommand):
    help = "Bring a backup back into an installation that holds no data, then verify it."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a folder that `backup` wrote")
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument(
            "--check", action="store_true", help="only check the backup against its checksums"
        )
        choice.add_argument(
            "--despite-damage",
            action="store_true",
            help="go on even if some of the backup's scans, heatmaps or models are damaged",
        )

    def handle(self, *, path: Path, check: bool, despite_damage: bool, **_: object) -> None:
        with explain_errors("Nothing was restored."):
            backup = layout.read(path)
            if check:
                self._check(backup)
                return
            restore.restore(backup, self.stderr.write, despite_damage=despite_damage)
        self.stdout.write(f"Restored the backup of {backup.manifest['taken_at']}.")
        if backup.key != settings.SECRET_KEY:
            self.stdout.write("Restart any process of this installation, to give it the key.")
        with explain_errors("Restored, but not verified: run `migrate`, then `verify`."):
            installation.prepare()
            call_command("verify", head=[backup.manifest["chain_head"]], stdout=self.stdout)

    def _check(self, backup: layout.Backup) -> None:
        faults = restore.count_damage(backup, self.stderr.write)
        if original := backup.manifest["faults"]:
            self.stderr.write(
                f"Files that were damaged or missing when it was taken: {original:,}."
            )
        if faults or original:
            self.stderr.write(f"Not whole. Faults: {faults + original:,}.")
            sys.exit(1)
        self.stdout.write(f"The backup of {backup.manifest['taken_at']} is whole.")
