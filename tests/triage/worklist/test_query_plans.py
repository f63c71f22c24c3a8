"""On the benchmarks' simulated programme: eight sites, each reading in its own way."""

import pytest

from benchmarks.scale import eyes, simulation
from tests.support.factories import signed_in
from triage.models import Scan, User

API = "/api/v1/worklist/"
MOST_QUERIES = {
    "/worklist/": 43,
    "/worklist/?tier=low&overdue=1": 31,
    f"{API}?limit=10": 26,
    f"{API}?limit=10&stream=4": 32,
    "/failsafe/?part=recall": 46,
    "/programme/1/": 35,
    "/audit/": 31,
    "search": 13,
    "next": 19,
    "decision": 29,
}


@pytest.mark.django_db
@pytest.mark.parametrize("count", [300, 1500])
def test_more_scans_take_no_more_queries(count, django_assert_max_num_queries):
    simulation.populate(count)
    client = signed_in(User.objects.get(username="national"))
    scan = Scan.objects.filter(site=eyes.STUDY, band="flagged").earliest("pk")
    posts = {
        "search": (f"{API}search/", {"text": scan.patient.identifier}),
        "next": (f"{API}next/?site={eyes.STUDY}", {}),
        "decision": (f"/api/v1/scans/{scan.pk}/reviews/", {"decision": "abnormal"}),
    }
    for name, most in MOST_QUERIES.items():
        with django_assert_max_num_queries(most, info=name):
            response = client.post(*posts[name]) if name in posts else client.get(name)
        assert response.status_code in (200, 201), name
