import re

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from triage.operations.health import backlog, wording

register = template.Library()

register.filter("is_unattended", backlog.is_unattended)
register.filter("span", wording.span)
register.filter("depth", wording.depth)
register.filter("bound", wording.bound)
register.filter("timing", wording.timing)


@register.filter
def with_code(text: str) -> SafeString:
    return mark_safe(re.sub("`(.+?)`", r"<code>\1</code>", escape(text)))
