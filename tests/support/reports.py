"""Fetching reports, and opening them with other people's tools."""

import io
import shutil
import subprocess
import tarfile

import pydicom
import pytest

from tests.support.factories import with_token

NAMES = ["Müller Żółć Nguyễn", "Иванова", "Παπαδάκης", "王秀英", "さくら", "김민준", "محمد", "כהן"]
NAMES += ["शर्मा", "ঘোষ", "முருகன்", "สมชาย", "ተስፋዬ"]


def fetch(user, path, status=200, **query):
    response = with_token(user).get(f"/api/v1/{path}", query)
    assert response.status_code == status, response.getvalue()[:300]
    return response.getvalue()


def report(user, site, name, **query):
    return fetch(user, f"sites/{site.pk}/reports/{name}", **query)


def tool(name, *arguments, given=None):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([name, *map(str, arguments)], input=given, capture_output=True)
    return (done.stdout + done.stderr).decode(errors="replace")


def result(user, scan, form, **query):
    return fetch(user, f"scans/{scan.pk}/result.{form}", **query)


def valid_dicom(content, tmp_path):
    (tmp_path / "result.dcm").write_bytes(content)
    verdict = tool("dciodvfy", tmp_path / "result.dcm")
    assert "EncapsulatedPDF" in verdict
    assert "Error" not in verdict, verdict
    return pydicom.dcmread(io.BytesIO(content))


def words(pdf):
    return " ".join(tool("pdftotext", "-layout", "-", "-", given=pdf).split())


def unpack(content, folder):
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
        return archive.getmembers()
