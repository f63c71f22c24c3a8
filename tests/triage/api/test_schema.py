from django.core.management import call_command

from tests.support.factories import with_token
from triage.api.urls import urlpatterns


def test_the_schema_is_valid_and_lists_every_route(reader, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=tmp_path / "schema.yaml")
    schema = with_token(reader).get("/api/v1/schema/?format=json").json()
    assert len(schema["paths"]) == len(urlpatterns)
    assert "/api/v1/scans/{id}/reviews/" in schema["paths"]
