"""Scans of people who may share a patient id."""

from datetime import date

from scoring.volume import Identity
from tests.support.factories import eye, receive, zipped
from triage.intake import pipeline
from triage.models import AuditEntry

REASON = "Asked Secret-Patient"
ONE = Identity("007", "Test, One", date(1950, 1, 2))
TWO = Identity("007", "Test, Two", date(1950, 1, 2))


def send(site, content, **options):
    upload = receive(site, content, **options)
    pipeline.run_next(upload=upload)
    return upload.items.get()


def scan_of(site, seed, identity, **changes):
    return send(site, zipped(eye(seed, identity=identity, **changes))).scan


def trail():
    return str(list(AuditEntry.objects.values()))
