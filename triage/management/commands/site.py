from django.core.management.base import BaseCommand, CommandParser

from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.operations import installation


class Command(BaseCommand):
    help = "Add a site."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_subparsers(required=True).add_parser("add", help=self.help).add_argument("name")

    def handle(self, *, name: str, **_: object) -> None:
        installation.prepare()
        self.stdout.write(f"Added the site {users.add_site(COMMAND_LINE, name)}.")
