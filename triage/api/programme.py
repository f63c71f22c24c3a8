from dataclasses import asdict

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from triage.accounts.permissions import Permission, requires, site_of
from triage.api.base import valid
from triage.reports import programme


class RangeQuery(serializers.Serializer[None]):
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False, help_text="Inclusive")


class ProgrammeView(APIView):
    @extend_schema(parameters=[RangeQuery], responses=OpenApiTypes.OBJECT)
    @requires(Permission.MONITOR)
    def get(self, request: Request, site_id: int) -> Response:
        """The programme dashboard's figures, for days in the site's time zone."""
        site, days = site_of(request, site_id), valid(RangeQuery(data=request.query_params))
        figures = asdict(programme.figures(site, **days))
        # Only the page leaves days uncounted.
        del figures["days_behind"]
        return Response(figures)
