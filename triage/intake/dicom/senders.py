"""Who may send."""

import re
from ipaddress import IPv4Address

from django.conf import settings

from scoring.errors import InputError
from triage.accounts import users
from triage.models import Site

TITLE = r"[ -\[\]-~]{1,16}"
SENDER = re.compile(rf"(?P<title>{TITLE})@(?P<address>[0-9.]+)(=(?P<site>.+))?")

Senders = dict[tuple[str, str], Site]
"""By AE title and address."""


def configured() -> Senders:
    if not re.fullmatch(TITLE, settings.DICOM_TITLE.strip()):
        raise InputError("OCT_TRIAGE_DICOM_TITLE must be 1 to 16 ASCII characters.")
    senders = {}
    for text in settings.DICOM_SENDERS or [""]:
        try:
            if not (match := SENDER.fullmatch(text.strip())):
                raise ValueError("Write each as TITLE@ADDRESS, or as TITLE@ADDRESS=SITE.")
            site = users.choose_site(Site.objects.all(), match["site"])
            senders[match["title"].strip(), str(IPv4Address(match["address"]))] = site
        except (InputError, ValueError) as error:
            raise InputError(f"OCT_TRIAGE_DICOM_SENDERS has {text!r}. {error}") from error
    return senders
