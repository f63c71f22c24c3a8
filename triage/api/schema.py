from typing import Any

from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request

from triage.accounts.permissions import Permission, requires
from triage.api.auth import DeclaredPermission


class SchemaView(SpectacularAPIView):
    permission_classes = (DeclaredPermission,)

    @extend_schema(responses=dict)
    @requires(Permission.SIGNED_IN)
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        """This description of the API, as YAML or with `?format=json` as JSON."""
        return super().get(request, *args, **kwargs)  # type: ignore[no-untyped-call]
