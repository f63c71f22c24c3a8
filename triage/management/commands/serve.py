import socket

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from scoring.errors import InputError
from triage.intake import watched_folder
from triage.intake.dicom import senders
from triage.models import User
from triage.operations import installation, supervisor


class Command(BaseCommand):
    help = "Migrate, then run the web server, the workers and the scheduler on 127.0.0.1."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="default 8000; 0 picks one")

    def handle(self, *, port: int, **_: object) -> None:
        with supervisor.listening(port) as listener:
            installation.prepare()
            receivers = _receivers()
            self.stdout.write(f"OCT Triage is at {supervisor.address(listener)}")
            self.stdout.write(f"Its data is in {settings.HOME}. Ctrl-C stops it.")
            for description in receivers.values():
                self.stdout.write(description)
            if not User.objects.exists():
                self.stdout.write("Add the first user with: oct-triage user add NAME --role admin")
            self.stdout.flush()
            supervisor.run(listener, *receivers)


def _receivers() -> dict[str, str]:
    """The intake commands that are configured, each with a line to print. Checks settings."""
    found = {}
    if settings.WATCH_FOLDER:
        found["watch"] = f"It takes scans from {watched_folder.configured().root}."
    if settings.DICOM_SENDERS:
        senders.configured()
        address = f"{settings.DICOM_ADDRESS}:{settings.DICOM_PORT}"
        try:
            socket.create_server((settings.DICOM_ADDRESS, settings.DICOM_PORT)).close()
        except (OSError, OverflowError) as error:
            raise InputError(f"Cannot receive DICOM on {address}. {error}") from error
        found["receive"] = f"It receives DICOM as {settings.DICOM_TITLE} on {address}."
    return found
