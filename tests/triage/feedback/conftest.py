import pytest

from tests.factories import with_token
from tests.feedback import use_model


@pytest.fixture
def model(site):
    return use_model(site)


@pytest.fixture
def api(admin):
    """Calls the API as an admin, checks the status and returns the body."""
    client = with_token(admin)

    def call(path, status=200, **fields):
        url = f"/api/v1/{path}"
        is_post = status != 200 or fields
        response = client.post(url, fields) if is_post else client.get(url)
        assert response.status_code == status, response.content
        return response.json() if response.content else None

    return call
