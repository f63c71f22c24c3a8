from django.core.management.base import BaseCommand

from scoring.errors import InputError


class Command(BaseCommand):
    """In place of Django's own, which asks its questions and then crashes on our users."""

    help = "There are no superusers. Use `oct-triage user add NAME --role admin`."
    requires_system_checks = ()

    def handle(self, **_: object) -> None:
        raise InputError(self.help)
