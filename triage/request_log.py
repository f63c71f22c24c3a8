"""The outermost middleware: a request's id, its line in the log and its measurements."""

import logging
import secrets
import time
from collections.abc import Callable
from http import HTTPMethod

from django.http import HttpRequest, HttpResponse

from triage import measuring
from triage.config import logs

Handler = Callable[[HttpRequest], HttpResponse]

PROBES = ("/healthz", "/readyz", "/metrics")

logger = logging.getLogger(__name__)


def observe_requests(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        began, request_id = time.monotonic(), secrets.token_hex(8)
        if request.path in PROBES:
            # Load balancers and Prometheus call a host by whatever address they found it at.
            request.META["HTTP_HOST"] = "localhost"
        with logs.adding(request_id=request_id):
            response = get_response(request)
            _note(request, response.status_code, time.monotonic() - began)
        response["X-Request-ID"] = request_id
        return response

    return middleware


def _note(request: HttpRequest, status: int, seconds: float) -> None:
    """By the route's name, since an address holds whatever its sender typed."""
    route = request.resolver_match.view_name if request.resolver_match else "other"
    if request.path in PROBES:
        level = logging.DEBUG
    else:
        level = logging.ERROR if status >= 500 else logging.INFO
        measuring.REQUESTS.observe(seconds, route)
        measuring.RESPONSES.count(route, f"{status // 100}xx")
    method = request.method if request.method in HTTPMethod.__members__ else "other"
    fields = {"route": route, "method": method, "status": status}
    logger.log(level, "Answered.", extra=fields | {"duration_ms": round(seconds * 1000, 1)})
