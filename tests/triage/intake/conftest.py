import pytest

from tests.factories import with_token

REASON = "Asked Secret-Patient"


@pytest.fixture
def post(admin):
    client = with_token(admin)
    return lambda path, **body: client.post(
        f"/api/v1/{path}/", {"reason": REASON, **body}, content_type="application/json"
    )
