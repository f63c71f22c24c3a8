from django.core.management.base import BaseCommand, CommandParser

from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.management.passwords import ask_password
from triage.operations import installation


class Command(BaseCommand):
    """In place of Django's own, which leaves no audit entry."""

    help = "Set a user's password."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **_: object) -> None:
        installation.prepare()
        users.set_password(COMMAND_LINE, users.user_named(name), ask_password(name))
        self.stdout.write(f"The password of {name} was changed.")
