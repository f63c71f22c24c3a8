from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from triage import installation, supervisor
from triage.models import User


class Command(BaseCommand):
    help = "Migrate, then run the web server, the workers and the scheduler on 127.0.0.1."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="default 8000; 0 picks one")

    def handle(self, *, port: int, **_: Any) -> None:
        with supervisor.listening(port) as listener:
            installation.prepare()
            self.stdout.write(f"OCT Triage is at {supervisor.address(listener)}")
            self.stdout.write(f"Its data is in {settings.HOME}. Ctrl-C stops it.")
            if not User.objects.exists():
                self.stdout.write("Add the first user with: oct-triage user add NAME --role admin")
            self.stdout.flush()
            supervisor.run(listener)
