from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.db import transaction

from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.management.passwords import ask_password
from triage.models import Role, Site
from triage.operations import installation


class Command(BaseCommand):
    help = "Add a user, give one a token, or let one back in."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        commands = parser.add_subparsers(required=True, dest="command")
        add = commands.add_parser("add", help="add a user")
        token = commands.add_parser("token", help="print a new API token")
        recover = commands.add_parser(
            "recover", help="set a password, remove the authenticator and reactivate"
        )
        for command in (add, token, recover):
            command.add_argument("name")
        add.add_argument("--role", required=True, choices=Role.values)
        add.add_argument(
            "--site", action="append", help="needed if there are several; may be repeated"
        )
        add.add_argument(
            "--token", action="store_true", help="ask for no password, and print an API token"
        )
        token.add_argument("--days", type=int, default=users.TOKEN_DAYS)

    def handle(self, *, command: str, name: str, **options: Any) -> None:
        installation.prepare()
        if command == "add":
            self._add(name, options["role"], options["site"], options["token"])
            return
        user = users.user_named(name)
        if command == "token":
            self.stdout.write(users.issue_token(COMMAND_LINE, user, days=options["days"]))
            return
        password = ask_password(name)
        with transaction.atomic():
            users.set_password(COMMAND_LINE, user, password)
            users.remove_totp(COMMAND_LINE, user)
            users.set_active(COMMAND_LINE, user, True)
        self.stdout.write(f"{user} can sign in with that password.")

    def _add(self, name: str, role: str, site: list[str] | None, token: bool) -> None:
        sites = [users.choose_site(Site.objects.all(), one) for one in site or [""]]
        password = None if token else ask_password(name)
        user = users.add_user(COMMAND_LINE, name, role, sites, password)
        self.stdout.write(f"Added {user} as {role} at {', '.join(map(str, sites))}.")
        if token:
            self.stdout.write(users.issue_token(COMMAND_LINE, user))
