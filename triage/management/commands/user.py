import sys
from getpass import getpass
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandParser

from scoring.errors import InputError
from triage import accounts, installation
from triage.audit import COMMAND_LINE
from triage.models import Role, Site, User


class Command(BaseCommand):
    help = "Add a user."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_subparsers(required=True).add_parser("add", help=self.help)
        add.add_argument("name")
        add.add_argument("--role", required=True, choices=Role.values)
        add.add_argument(
            "--site", action="append", help="needed if there are several; may be repeated"
        )
        add.add_argument(
            "--token", action="store_true", help="ask for no password, and print an API token"
        )

    def handle(
        self, *, name: str, role: str, site: list[str] | None, token: bool, **_: Any
    ) -> None:
        installation.prepare()
        sites = [accounts.choose_site(Site.objects.all(), one) for one in site or [""]]
        password = None if token else _ask_password(name)
        user = accounts.add_user(COMMAND_LINE, name, role, sites, password)
        self.stdout.write(f"Added {user} as {role} at {', '.join(map(str, sites))}.")
        if token:
            self.stdout.write(accounts.issue_token(COMMAND_LINE, user))


def _ask_password(name: str) -> str:
    if sys.stdin.isatty():
        password = getpass()
        if getpass("Password again: ") != password:
            raise InputError("The two passwords differ.")
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    if not password:
        raise InputError("Give a password, or use --token for a user of the API.")
    try:
        validate_password(password, User(username=name))
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from error
    return password
