"""A real server under load, backed up and restored by the real commands."""

import csv
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from tests.support.factories import eye, zipped
from tests.support.server import eventually
from triage.models import AuditEntry, Job, Review, Scan, Upload


def test_a_busy_installation_comes_back_on_postgresql_and_finishes_its_work(
    server, new_place, tmp_path, request
):
    stop, accepted, decided, erased = threading.Event(), [], [], []

    def upload():
        for seed in count():
            accepted.append(server.upload(zipped(eye(seed, slices=2)), f"P-{seed}")["id"])
            if stop.wait(0.1):
                return

    def read_and_erase():
        while not stop.wait(0.05):
            for scan in server.api("worklist/")["results"][:2]:
                if scan["band"] and scan["id"] % 2:
                    server.api(f"scans/{scan['id']}/reviews/", {"decision": "ungradable"})
                    decided.append(scan["id"])
                elif scan["band"]:
                    trail = server.request(f"api/v1/audit/export.csv?scan={scan['id']}").decode()
                    record = next(csv.DictReader(trail.splitlines()))["patient_ref"]
                    server.request(f"api/v1/patients/{record}/erase/", b'{"reason": "Asked"}')
                    erased.append(scan["id"])

    with ThreadPoolExecutor(2) as pool:
        load = [pool.submit(upload), pool.submit(read_and_erase)]
        try:
            eventually(lambda: (decided and erased) or any(one.done() for one in load))
            last_upload, decided_before, erased_before = accepted[-1], set(decided), set(erased)
            server.run("backup", tmp_path / "backup")
        finally:
            stop.set()
    assert [one.result() for one in load] == [None, None]
    assert accepted[-1] > last_upload
    server.stop()

    target = new_place("postgresql")
    assert "Whole" in target.run("restore", tmp_path / "backup")
    with target.entered():
        assert decided_before <= set(Review.objects.values_list("scan", flat=True))
        assert not Scan.objects.filter(pk__in=erased_before).exists()
        assert AuditEntry.objects.filter(action="upload.receive", upload_ref=last_upload).exists()
        assert AuditEntry.objects.filter(action="review.record").count() == Review.objects.count()
    target.token = server.token
    request.addfinalizer(target.stop)
    target.start()
    with target.entered():
        eventually(lambda: not Job.objects.exists())
        assert Scan.objects.exclude(score=None).count() == Upload.objects.count() > 0
    assert target.api("worklist/")["uploads"]["waiting"] == 0
