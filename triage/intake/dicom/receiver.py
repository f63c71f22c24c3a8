"""C-ECHO and C-STORE, from listed senders only."""

import logging
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID, uuid4

from django.conf import settings
from django.db import connection
from django.utils import timezone
from pydicom import uid
from pynetdicom import AE, _config, build_context, evt, register_uid
from pynetdicom.association import Association
from pynetdicom.events import Event
from pynetdicom.service_class import ServiceClass, StorageServiceClass
from pynetdicom.sop_class import Verification, uid_to_service_class  # type: ignore[attr-defined]

from scoring.errors import InputError
from scoring.readers.dicom.kinds import STORAGE
from triage.errors import cause_of
from triage.intake.dicom import spool
from triage.intake.dicom.senders import Senders

SUCCESS, OUT_OF_RESOURCES = 0x0000, 0xA700
UNKNOWN_CALLER = (1, 1, 3)
# In order of preference, so that no sender is asked to compress with loss.
SYNTAXES = [
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.RLELossless,
    uid.ExplicitVRBigEndian,
    uid.JPEG2000,
    uid.JPEGLSNearLossless,
    uid.JPEGExtended12Bit,
    uid.JPEGBaseline8Bit,
]
TIDYING_SECONDS = 600

logger = logging.getLogger(__name__)


class Receiver:
    def __init__(self, senders: Senders) -> None:
        self.senders, self.since = senders, timezone.now()
        self.ids: dict[Association, UUID] = {}
        self.faulty: set[UUID] = set()
        """Associations in which an object was lost, so that their series may be short."""
        self.next_tidying = 0.0

    @contextmanager
    def listening(self) -> Iterator[int]:
        """Yields the port."""
        # Objects stream to a file, which belongs in the private home.
        _config.STORE_RECV_CHUNKED_DATASET = True
        tempfile.tempdir = str(settings.HOME / "tmp")
        _config.LOG_HANDLER_LEVEL = "none"
        entity = AE(settings.DICOM_TITLE.strip())
        entity.require_called_aet = True
        entity.maximum_pdu_size = 2**20
        entity.add_supported_context(Verification)
        address = (settings.DICOM_ADDRESS, settings.DICOM_PORT)
        try:
            server = entity.start_server(
                address,
                block=False,
                evt_handlers=[
                    (evt.EVT_REQUESTED, self._admit),
                    (evt.EVT_C_STORE, self._store),
                    (evt.EVT_RELEASED, self._release),
                    (evt.EVT_ABORTED, lambda _: connection.close()),
                ],
            )
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Cannot receive DICOM on {address[0]}:{address[1]}. {error}"
            ) from error
        assert server
        try:
            yield server.server_address[1]
        finally:
            entity.shutdown()
            tempfile.tempdir = None

    def gather(self) -> None:
        for association in [one for one in list(self.ids) if not one.is_alive()]:
            self.faulty.discard(self.ids.pop(association))
        spool.gather(set(self.ids.values()) - self.faulty, self.since)
        if time.monotonic() >= self.next_tidying:
            self.next_tidying = time.monotonic() + TIDYING_SECONDS
            spool.remove_leftovers()

    def _admit(self, event: Event) -> None:
        caller = _caller(event)
        if caller in self.senders:
            self.ids[event.assoc] = uuid4()
            _support_storage(event.assoc)
        else:
            logger.warning("Refused DICOM from %r at %s, which is not listed.", *caller)
            event.assoc.acse.send_reject(*UNKNOWN_CALLER)
            event.assoc.kill()

    def _store(self, event: Event) -> int:
        caller, association = _caller(event), self.ids[event.assoc]
        try:
            if event.dataset_path.stat().st_size > settings.MAX_UPLOAD_BYTES:
                raise InputError("it is over the size limit")
            if not spool.store(self.senders[caller], caller[0], association, event.dataset_path):
                self.faulty.add(association)
        except Exception as error:
            logger.error("Could not store an object from %r: %s.", caller[0], cause_of(error))
            self.faulty.add(association)
            connection.close()
            return OUT_OF_RESOURCES
        return SUCCESS

    def _release(self, event: Event) -> None:
        if (association := self.ids[event.assoc]) not in self.faulty:
            spool.release(association)
        connection.close()


def _support_storage(association: Association) -> None:
    """Of whatever class is offered, also a newer or private one. The reader says what it is."""
    assert association.requestor.primitive
    offered = association.requestor.primitive.presentation_context_definition_list
    contexts = [*association.acceptor.supported_contexts]
    for sop_class in {uid.UID(context.abstract_syntax or "") for context in offered}:
        is_storage = sop_class.is_private or sop_class.startswith(STORAGE)
        if is_storage and sop_class.is_valid and uid_to_service_class(sop_class) is ServiceClass:
            register_uid(sop_class, f"Storage_{sop_class.replace('.', '_')}", StorageServiceClass)
        if issubclass(uid_to_service_class(sop_class), StorageServiceClass):
            contexts.append(build_context(sop_class, [*SYNTAXES]))
    association.acceptor.supported_contexts = contexts


def _caller(event: Event) -> tuple[str, str]:
    requestor = event.assoc.requestor
    assert requestor.primitive
    return requestor.primitive.calling_ae_title.strip(), requestor.address
