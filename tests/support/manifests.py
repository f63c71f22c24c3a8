"""Making, reading and uploading manifests."""

import io
from datetime import date

import openpyxl
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.scoring.readers.build import zipped
from tests.support.factories import with_token
from triage.intake import manifests, pipeline
from triage.models import Scan

HEADER = "file,patient_id,eye,date,label\n"


def read(content, today=date(2050, 1, 1)):
    content = content.encode() if isinstance(content, str) else content
    return manifests.read(io.BytesIO(content), today)


def workbook(*rows, id_format="General", second_sheet=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.active.cell(len(rows), 2).number_format = id_format
    book.create_sheet().append([second_sheet])
    book.save(file := io.BytesIO())
    return file.getvalue()


def upload(admin, files, manifest, **fields):
    content = (HEADER + manifest).encode() if isinstance(manifest, str) else manifest
    fields |= {
        "file": SimpleUploadedFile("study.zip", zipped(files)),
        "manifest": SimpleUploadedFile("rows", content),
    }
    client = with_token(admin)
    response = client.post("/api/v1/uploads/", fields)
    pipeline.run_next(scan=None)
    return client.get(response["Location"]).json() if response.status_code == 202 else response


def patient_ids():
    return [scan.patient.identifier for scan in Scan.objects.order_by("pk")]
