"""Bringing open scans into line with a new threshold or model.

It goes a batch at a time, since a reader must wait for any scan that a transaction has changed.
"""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import Q

from triage.core import paging
from triage.core.locks import lock_site
from triage.inference import registry
from triage.models import Scan, Stream
from triage.worklist import transitions

BATCH_SCANS = 1000


def begin(streams: Iterable[Stream]) -> None:
    """The first batch is part of the change, and a worker does any more. Hold the site's lock."""
    for stream in streams:
        _batch(stream, after=0)


def carry_on() -> bool:
    """False if there was nothing to do."""
    unfinished = Stream.objects.filter(rebanded_to__isnull=False)
    if not (stream := unfinished.first()):
        return False
    with transaction.atomic():
        lock_site(stream.site_id)
        if stream := unfinished.filter(pk=stream.pk).first():
            _batch(stream, after=stream.rebanded_to or 0)
    return True


def _batch(stream: Stream, after: int) -> None:
    waiting = Scan.objects.filter(is_open=True, pk__gt=after)
    rest = paging.filter_using_index(waiting, "stream", stream.pk, "pk").values_list(
        "pk", flat=True
    )
    last = next(iter(rest[BATCH_SCANS - 1 : BATCH_SCANS]), None)
    batch = Q(pk__gt=after) & (Q(pk__lte=last) if last else Q())
    transitions.rebanded(stream.scans.filter(batch), registry.threshold_in_force(stream))
    Stream.objects.filter(pk=stream.pk).update(rebanded_to=last)
