from django.core.management.base import BaseCommand

from triage.core import background
from triage.intake.dicom import senders
from triage.intake.dicom.receiver import Receiver
from triage.operations import installation


class Command(BaseCommand):
    help = "Receive DICOM from OCT_TRIAGE_DICOM_SENDERS. `serve` runs this itself when that is set."
    requires_system_checks = ()

    def handle(self, **_: object) -> None:
        installation.prepare()
        receiver = Receiver(senders.configured())
        with receiver.listening():
            background.run_forever(receiver.gather, "Gathering DICOM studies")
