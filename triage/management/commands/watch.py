from typing import Any

from django.core.management.base import BaseCommand

from triage import installation, repeating, watching


class Command(BaseCommand):
    help = "Take scans from OCT_TRIAGE_WATCH_FOLDER. `serve` runs this itself when that is set."
    requires_system_checks = ()

    def handle(self, **_: Any) -> None:
        installation.prepare()
        repeating.for_ever(watching.configured().look, "Looking in the watched folder")
