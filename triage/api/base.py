from collections.abc import Callable
from functools import wraps
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from triage.accounts.permissions import Permission, requires, user_of
from triage.api.errors import ProblemSerializer
from triage.audit import Actor, actor_of
from triage.models import User

SerializerClass = type[serializers.Serializer[Any]]
Method = Callable[..., Any]


class View(APIView):
    """An API view whose methods are declared with `endpoint`."""

    takes: SerializerClass | None

    @property
    def user(self) -> User:
        return user_of(self.request)

    @property
    def actor(self) -> Actor:
        return actor_of(self.request)

    def given(self) -> dict[str, Any]:
        """A POST's body or a GET's query, validated by the serializer that the method `takes`."""
        assert self.takes
        is_post = self.request.method == "POST"
        return valid(self.takes(data=self.request.data if is_post else self.request.query_params))


def endpoint(
    permission: Permission,
    gives: SerializerClass | None = None,
    *,
    many: bool = False,
    status: int | None = None,
    takes: SerializerClass | None = None,
    errors: tuple[int, ...] = (409,),
    name: str | None = None,
) -> Callable[[Method], Method]:
    """Declare a method once, for the permission check, the schema and the response.

    What it returns is serialized by `gives`, unless it is a Response. For the schema, `errors` are
    the statuses of a POST's refusals, and `name` is an operation id where the default would clash.
    """
    code = status or (200 if gives else 204)

    def declare(method: Method) -> Method:
        @wraps(method)
        def respond(view: View, request: Request, **ids: int) -> Response:
            view.takes = takes
            result = method(view, request, **ids)
            if isinstance(result, Response):
                return result
            return Response(gives(result, many=many).data if gives else None, code)

        is_post = method.__name__ == "post"
        problems = dict.fromkeys(errors if is_post else (), ProblemSerializer)
        describe = extend_schema(
            operation_id=name,
            request=takes if is_post else None,
            parameters=[takes] if takes and not is_post else None,
            responses={code: gives(many=many) if gives else None, **problems},
        )
        return describe(requires(permission)(respond))

    return declare


class TextOrNull(serializers.CharField):
    """What is unknown is null in the API, though it is stored as empty text."""

    def __init__(self, **options: Any) -> None:
        super().__init__(read_only=True, allow_null=True, **options)

    def to_representation(self, value: str) -> Any:
        return str(value) or None


class BeforeQuery(serializers.Serializer[None]):
    before = serializers.CharField(required=False, help_text="Set by `next`")


def valid(serializer: serializers.Serializer[Any]) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def next_url(request: Request, parameter: str, cursor: object | None) -> str | None:
    if cursor is None:
        return None
    return replace_query_param(request.build_absolute_uri(), parameter, str(cursor))
