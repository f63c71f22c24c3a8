"""Rows and files for tests of the web product."""

import io
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from django.db import transaction
from django.test import Client

from scoring.assessment import Thresholds
from scoring.detectors.manifest import Manifest
from scoring.findings import Finding
from scoring.phantom import generate_eye, write_export
from triage import storage
from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.inference import registry
from triage.intake import pipeline, uploads
from triage.models import Examination, Patient, Scan, Score
from triage.worklist import scoring

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 8, 12), dtype=np.uint8)
MANIFEST = Manifest(
    name="Made up",
    preset="none",
    digest="0" * 64,
    network={},
    preprocessing={},
    bscan_thresholds=Thresholds(flagged=80, borderline=40),
    volume_thresholds=Thresholds(flagged=8, borderline=4),
    map_scale=(2, 10),
    provenance={},
)


def make_user(name, role, *sites, password=None):
    return users.add_user(COMMAND_LINE, name, role, sites, password)


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def with_token(user):
    token = users.issue_token(COMMAND_LINE, user)
    return Client(headers={"Authorization": f"Bearer {token}"}, enforce_csrf_checks=True)


def make_scan(
    site, score=None, *, reason="", patient_id="", name="", images=False, found=None, **fields
):
    """A scan with the score that the test dictates: flagged from 8, borderline from 4.

    With `found`, it has an examination: see `make_examination`.
    """
    checksum = storage.save_pixels(PIXELS) if images else ""
    scan = Scan.objects.create(
        site=site,
        patient=Patient.objects.create(site=site, identifier=patient_id, name=name),
        pixels_checksum=checksum,
        localizer_checksum=checksum,
        **{"slices": 3, "rows": 8, "columns": 12, **fields},
    )
    if score is not None:
        scan = give_score(scan, score, reason=reason, found=found)
        if images:
            storage.save_maps(scan.score, (PIXELS / 20).astype(np.float16))
    return scan


@transaction.atomic
def give_score(scan, value, *, reason="", manifest=MANIFEST, fault=None, found=None):
    score = Score.objects.create(
        scan=scan,
        model=registry.register(manifest),
        value=value,
        burden=0,
        worst_slice=scan.slices - 1,
        reason=reason,
        slice_scores=[0] * (scan.slices - 1) + [value],
        slice_burdens=[0] * scan.slices,
        slice_faults=[fault] + [None] * (scan.slices - 1),
    )
    examinations = [] if found is None else [make_examination(scan, **found)]
    return scoring.place(scan.site_id, [score], examinations)[0]


def make_examination(scan, suspected=(), urgency=0.0, **fields):
    """A row with no file, which is not yet in force."""
    findings = {one.value: 0.9 if one in suspected else 0.0 for one in Finding}
    return Examination.objects.create(
        scan=scan,
        examiner="e" * 64,
        findings=findings,
        suspected=list(suspected),
        urgency=urgency,
        urgent=urgency >= 0.5,
        slice_findings=[list(findings.values())] * scan.slices,
        slice_urgencies=[urgency] * scan.slices,
        **{"shows_centre": True, **fields},
    )


@cache
def _eye(seed, finding, slices):
    return generate_eye(seed, finding, slices=slices)


def eye(seed=1, finding=None, slices=5, **changes):
    return replace(_eye(seed, finding, slices), **changes)


def zipped(*volumes, extra=None):
    """A zip with an export of each volume, and `extra` files by name."""
    buffer = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder, ZipFile(buffer, "w") as archive:
        for index, volume in enumerate(volumes):
            export = Path(folder, f"eye-{index}")
            export.mkdir()
            write_export(volume, export)
            for path in sorted(export.iterdir()):
                archive.write(path, path.relative_to(folder))
        for name, content in (extra or {}).items():
            archive.writestr(name, content)
    return buffer.getvalue()


def receive(site, content, name="scan.zip", **options):
    return uploads.receive(COMMAND_LINE, site, io.BytesIO(content), name, **options)


def run_jobs():
    """Do in this process what a worker does."""
    while pipeline.run_next():
        pass
