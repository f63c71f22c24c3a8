"""What must hold after any fault."""

from collections import Counter

from tests.support.server import eventually

SCANS = """
    SELECT s.id, failure, is_open,
        (SELECT count(*) FROM triage_score WHERE scan_id = s.id),
        (SELECT count(*) FROM triage_auditentry WHERE scan_ref = s.id AND action = 'scan.score'),
        (SELECT count(*) FROM triage_review WHERE scan_id = s.id AND stage = 'first'
            AND amends_id IS NULL)
    FROM triage_scan s
"""
UPLOADS = """
    SELECT id, state, needs_attention,
        (SELECT count(*) FROM triage_uploaditem WHERE upload_id = u.id),
        (SELECT count(*) FROM triage_uploaditem WHERE upload_id = u.id AND scan_id IS NULL)
    FROM triage_upload u
"""


def check(rig):
    """Waits for all work to end. Returns the scans and uploads that failed since the last check."""
    eventually(lambda: not rig.count("triage_job"))
    failed = _failed_uploads(rig) | _failed_scans(rig)
    stored = Counter(note for (note,) in rig.query("SELECT note FROM triage_review"))
    assert set(rig.decided) <= set(stored), "A decision was lost."
    assert set(stored.values()) <= {1}, "A decision was stored twice."
    assert rig.count("triage_auditentry WHERE action LIKE 'review%'") == len(stored)
    assert rig.run("verify").startswith("Whole")
    new = failed - rig.failed
    rig.failed |= failed
    return Counter(kind for kind, _ in new)


def _failed_uploads(rig):
    uploads = rig.query(UPLOADS)
    assert set(rig.accepted) <= {row[0] for row in uploads}, "An upload was lost."
    failed = set()
    for pk, state, needs_attention, items, without_scan in uploads:
        if state == "failed":
            assert needs_attention
            failed.add(("uploads", pk))
        else:
            assert (state, items > 0, without_scan) == ("done", True, 0), f"Upload {pk}"
    assert rig.api("worklist/")["uploads"] == {"waiting": 0, "needing_attention": len(failed)}
    return failed


def _failed_scans(rig):
    failed = set()
    listed = rig.api("worklist/?tier=ungradable&limit=500")["results"]
    reasons = {scan["id"]: scan["reason"] for scan in listed}
    for pk, failure, is_open, scores, entries, first_readings in rig.query(SCANS):
        assert scores == entries == (0 if failure else 1), f"Scan {pk}"
        assert first_readings <= 1, f"Scan {pk} went to two readers."
        if failure:
            assert reasons[pk] == failure if is_open else first_readings
            failed.add(("scans", pk))
    return failed
