import logging
import time
from collections.abc import Callable
from typing import NoReturn

from django.conf import settings
from django.db import close_old_connections

from triage.errors import StoreUnavailable, cause_of

AFTER_FAILURE_SECONDS = 5

logger = logging.getLogger(__name__)


def for_ever(step: Callable[[], object], what: str) -> NoReturn:
    """A full disk, a lost share or a database that is down costs a delay, not the process."""
    while True:
        try:
            close_old_connections()
            step()
        except Exception as error:
            # An InputError here may quote a path.
            is_plain = isinstance(error, OSError | StoreUnavailable)
            cause = cause_of(error) if is_plain else type(error).__name__
            logger.error("%s failed, and will be tried again: %s.", what, cause)
            time.sleep(AFTER_FAILURE_SECONDS)
        time.sleep(min(max(settings.SETTLE_SECONDS / 10, 0.1), 2))
