import pytest

from tests.support.factories import with_token


def test_an_unknown_route_answers_in_json(reader):
    response = with_token(reader).get("/api/v1/worklists/")
    assert (response.status_code, response.json()) == (404, {"detail": "There is no such route."})


@pytest.mark.parametrize("size", [10, 2_000_000])
def test_an_upload_without_the_last_slash_is_told_so(admin, size):
    response = with_token(admin).post("/api/v1/uploads", {"file": "x" * size}, follow=True)
    assert response.status_code == 404
    assert "ends in a slash" in response.json()["detail"]


def test_a_get_without_the_last_slash_is_redirected(reader):
    assert with_token(reader).get("/api/v1/worklist").url == "/api/v1/worklist/"
