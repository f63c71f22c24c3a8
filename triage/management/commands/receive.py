from typing import Any

from django.core.management.base import BaseCommand

from triage import installation, repeating
from triage.dicom import senders
from triage.dicom.receiver import Receiver


class Command(BaseCommand):
    help = "Receive DICOM from OCT_TRIAGE_DICOM_SENDERS. `serve` runs this itself when that is set."
    requires_system_checks = ()

    def handle(self, **_: Any) -> None:
        installation.prepare()
        receiver = Receiver(senders.configured())
        with receiver.listening():
            repeating.for_ever(receiver.gather, "Gathering DICOM studies")
