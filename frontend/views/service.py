"""Routes that hold no patient data."""

import gzip
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare

from triage.accounts.permissions import Permission, requires
from triage.models import Site
from triage.operations.health import metrics, probes

PLOTLY_VERSION = version("plotly")


@requires(Permission.PUBLIC, "GET")
def health(request: HttpRequest) -> HttpResponse:
    try:
        is_ready = Site.objects.exists()
    except DatabaseError:
        is_ready = False
    text, status = ("ok\n", 200) if is_ready else ("not ready\n", 503)
    return HttpResponse(text, status=status, content_type="text/plain")


@requires(Permission.PUBLIC, "GET")
def readiness(request: HttpRequest) -> HttpResponse:
    """Not the broker or the workers: uploading and reading go on without them."""
    states = probes.states(probes.DATABASE, probes.STORAGE)
    faults = "".join(f"{name}: {state}\n" for name, state in states.items() if state != "ok")
    return HttpResponse(faults or "ok\n", status=503 if faults else 200, content_type="text/plain")


@requires(Permission.PUBLIC, "GET")
def scrape(request: HttpRequest) -> HttpResponse:
    """Its token is no user's, so it opens nothing else and works while the database is down."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    wanted = settings.METRICS_TOKEN
    if wanted and scheme.lower() == "bearer" and constant_time_compare(token.strip(), wanted):
        return HttpResponse(metrics.exposition(), content_type=metrics.CONTENT_TYPE)
    refusal = "Send the value of OCT_TRIAGE_METRICS_TOKEN as a bearer token.\n"
    return HttpResponse(refusal, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})


@requires(Permission.SIGNED_IN, "GET")
def plotly_script(request: HttpRequest) -> HttpResponse:
    """Straight from Plotly's wheel. The address holds the version, so browsers keep it."""
    headers = {"Content-Encoding": "gzip", "Cache-Control": "private, max-age=31536000, immutable"}
    return HttpResponse(_compressed_plotly(), content_type="text/javascript", headers=headers)


@cache
def _compressed_plotly() -> bytes:
    return gzip.compress(files("plotly").joinpath("package_data/plotly.min.js").read_bytes(), 6)
