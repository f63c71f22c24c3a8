"""Routes that hold no patient data."""

import gzip
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from triage.access import Permission, requires
from triage.models import Site

PLOTLY_VERSION = version("plotly")


@requires(Permission.PUBLIC)
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    try:
        is_ready = Site.objects.exists()
    except DatabaseError:
        is_ready = False
    text, status = ("ok\n", 200) if is_ready else ("not ready\n", 503)
    return HttpResponse(text, status=status, content_type="text/plain")


@requires(Permission.SIGNED_IN)
@require_safe
def plotly_script(request: HttpRequest) -> HttpResponse:
    """Straight from Plotly's wheel. The address holds the version, so browsers keep it."""
    headers = {"Content-Encoding": "gzip", "Cache-Control": "private, max-age=31536000, immutable"}
    return HttpResponse(_compressed_plotly(), content_type="text/javascript", headers=headers)


@cache
def _compressed_plotly() -> bytes:
    return gzip.compress(files("plotly").joinpath("package_data/plotly.min.js").read_bytes(), 6)
