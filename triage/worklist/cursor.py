"""The worklist's page cursor. It is encrypted, because its score may be hidden from the reader."""

import json
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.utils.crypto import salted_hmac

from scoring.errors import InputError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


class Cursor(NamedTuple):
    section: int
    key: float
    id: int
    clock: int
    """The time by which scans were judged overdue."""

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return cls(*json.loads(_cipher().decrypt(bytes.fromhex(text), None)))
        except (ValueError, InvalidTag):
            problem = "That is not a place in the worklist. Start from its first page."
            raise InputError(problem) from None

    def __str__(self) -> str:
        return _cipher().encrypt(json.dumps(self).encode(), None).hex()


def microseconds(time: datetime) -> int:
    return (time - EPOCH) // MICROSECOND


def moment(count: float) -> datetime:
    return EPOCH + int(count) * MICROSECOND


def _cipher() -> AESSIV:
    return AESSIV(salted_hmac("worklist position", "", algorithm="sha256").digest())
