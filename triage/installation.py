"""Making a home ready for use."""

from django.conf import settings
from django.core.management import call_command
from django.db import connection

from scoring.errors import InputError
from triage import accounts, erasure, storage
from triage.audit import COMMAND_LINE
from triage.config.home import setup_lock
from triage.models import Site

DEFAULT_SITE = "Main site"


def require() -> None:
    """For commands that only read: a mistyped home must not pass as an empty, whole one."""
    if Site._meta.db_table not in connection.introspection.table_names():
        raise InputError(f"There is no installation in {settings.HOME}.")


def prepare() -> None:
    """Bring the database up to date, and give a new one its first site."""
    with setup_lock(settings.HOME):
        call_command("migrate", interactive=False, verbosity=0)
        if not Site.objects.exists():
            accounts.add_site(COMMAND_LINE, DEFAULT_SITE)
    call_command("clearsessions")
    erasure.remove_files()
    storage.remove_stale_drafts()
