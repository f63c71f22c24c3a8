from datetime import datetime, timedelta

from django import template
from django.utils import timezone

from triage.worklist.ranking import COUNT_LIMIT

register = template.Library()


@register.filter
def bounded(count: int) -> str:
    return f"{COUNT_LIMIT:,}+" if count >= COUNT_LIMIT else str(count)


@register.filter
def waited(since: datetime) -> str:
    return _span(timezone.now() - since)


@register.filter
def left(until: datetime) -> str:
    return _span(until - timezone.now())


def _span(time: timedelta) -> str:
    minutes = max(0, time // timedelta(minutes=1))
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"


def duration(time: timedelta) -> str:
    """For statistics, which need more precision than a list does: 12 s, 5 min, 1.5 h, 2.3 days."""
    seconds = time.total_seconds()
    if seconds < 90:
        return f"{seconds:.2g} s"
    if seconds < 3600:
        return f"{seconds / 60:.2g} min"
    return f"{seconds / 3600:.2g} h" if time.days < 2 else f"{round(seconds / 86400, 1):g} days"
