from django import template

register = template.Library()


@register.filter
def naming_controls(message: str) -> str:
    """Decoders advise a command-line option. On a page, name the control that does the same."""
    return message.replace("use --each-image", "tick “Each image is a scan of its own”")
