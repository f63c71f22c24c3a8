import pytest
from django.db import connection

from tests.support.factories import make_scan
from triage.core import paging
from triage.models import Scan


@pytest.mark.postgresql
def test_a_new_devices_first_scan_is_found_without_reading_all_the_older_ones(site):
    old, new = (make_scan(site, 1, device=name) for name in ("Old", "New"))
    Scan.objects.update(is_open=False)
    shape = {"site": site, "patient": old.patient, "slices": 1, "rows": 1, "columns": 1}
    Scan.objects.bulk_create(
        Scan(**shape, stream=scan.stream) for scan in (old, new) for _ in range(1000)
    )
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE triage_scan")
    waiting = Scan.objects.filter(is_open=True)
    indexed = paging.filter_using_index(waiting, "stream", new.stream_id, "pk")
    assert "scan_unread" in indexed[:1].explain()
    plain = waiting.filter(stream=new.stream).order_by("pk")
    assert "triage_scan_pkey" in plain[:1].explain(), "A plain filter may now be enough."
