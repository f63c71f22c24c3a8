"""Making a home ready for use."""

from django.conf import settings
from django.core.management import call_command

from triage import accounts, storage
from triage.audit import COMMAND_LINE
from triage.config.home import setup_lock
from triage.models import Site

DEFAULT_SITE = "Main site"


def prepare() -> None:
    """Bring the database up to date, and give a new one its first site."""
    with setup_lock(settings.HOME):
        call_command("migrate", interactive=False, verbosity=0)
        if not Site.objects.exists():
            accounts.add_site(COMMAND_LINE, DEFAULT_SITE)
    call_command("clearsessions")
    storage.remove_stale_drafts()
