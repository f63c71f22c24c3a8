from django.core.management.base import BaseCommand

from triage.core import background
from triage.intake import watched_folder
from triage.operations import installation


class Command(BaseCommand):
    help = "Take scans from OCT_TRIAGE_WATCH_FOLDER. `serve` runs this itself when that is set."
    requires_system_checks = ()

    def handle(self, **_: object) -> None:
        installation.prepare()
        background.run_forever(watched_folder.configured().look, "Looking in the watched folder")
