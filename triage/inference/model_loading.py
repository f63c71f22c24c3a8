"""Loading a site's model. A worker that cannot leaves the site's scans to one that can."""

import logging
import time

from triage.core import jobs
from triage.core.outages import outage
from triage.errors import cause_of
from triage.models import Job, ScoringModel
from triage.storage import bundles

PAUSE_SECONDS = 10

logger = logging.getLogger(__name__)

_has_loaded: set[str] = set()
_next_try: dict[int, float] = {}
"""By site."""


class NoModelError(Exception):
    pass


def load(model: ScoringModel, site_id: int, *group: Job) -> None:
    """A failure to load does not use up the jobs' attempts."""
    try:
        if model.digest not in _has_loaded:
            with jobs.attempt_not_counted(*group):
                bundles.scorer(model.digest)
            _has_loaded.add(model.digest)
        bundles.scorer(model.digest)
    except Exception as error:
        if outage(error):
            raise
        _next_try[site_id] = time.monotonic() + PAUSE_SECONDS
        logger.error(
            "Cannot load %s, so the scans of site %s wait: %s.", model, site_id, cause_of(error)
        )
        raise NoModelError from error


def sites_without_model() -> list[int]:
    return [site_id for site_id, moment in _next_try.items() if moment > time.monotonic()]
