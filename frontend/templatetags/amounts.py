from datetime import datetime

from django import template
from django.utils import timezone

from triage.worklist import COUNT_LIMIT

register = template.Library()


@register.filter
def bounded(count: int) -> str:
    return f"{COUNT_LIMIT:,}+" if count >= COUNT_LIMIT else str(count)


@register.filter
def waited(since: datetime) -> str:
    minutes = max(0, int((timezone.now() - since).total_seconds() // 60))
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"
