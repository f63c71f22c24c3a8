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
