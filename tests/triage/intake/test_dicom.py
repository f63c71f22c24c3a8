"""DCMTK's tools against a receiver on loopback."""

import errno
import os
import shutil
import signal
import socket
import subprocess

import numpy as np
import pytest
from pydicom import uid
from pynetdicom import AE

from scoring.errors import InputError
from tests.scoring.readers import build
from tests.scoring.readers import dicom_files as dicom
from tests.support.factories import eye, run_jobs
from tests.support.server import eventually
from triage import storage
from triage.intake import pipeline
from triage.intake.dicom import senders
from triage.intake.dicom.receiver import Receiver
from triage.models import Job, Priority, ReceivedObject, Scan, Upload, UploadItem
from triage.worklist import scoring

pytestmark = pytest.mark.django_db(transaction=True)
PIXELS = eye(slices=6).pixels


def dcmtk(tool, port, *arguments, title="DEVICE", called="OCT_TRIAGE"):
    # pynetdicom installs tools of the same names beside Python.
    if not (program := shutil.which(tool, path=os.defpath)):
        pytest.skip("DCMTK is not installed")
    command = [program, "-aet", title, "-aec", called, "127.0.0.1", str(port), *map(str, arguments)]
    return subprocess.run(command, capture_output=True).returncode == 0


def storescu(port, folder, datasets, *options, **titles):
    files = dicom.named(datasets)
    build.write(folder, files)
    return dcmtk("storescu", port, "-R", *options, *(folder / name for name in files), **titles)


class Clinic:
    def __init__(self, receiver, port, folder):
        self.receiver, self.port, self.folder = receiver, port, folder

    def send(self, datasets, *options, **titles):
        sent = storescu(self.port, self.folder, datasets, *options, **titles)
        eventually(lambda: not any(one.is_alive() for one in self.receiver.ids))
        return sent

    def settle(self):
        self.receiver.gather()
        run_jobs()
        return list(Scan.objects.filter(is_open=True).order_by("pk"))


@pytest.fixture
def clinic(worker_model, site, settings, tmp_path):
    settings.DICOM_SENDERS = ["DEVICE@127.0.0.1", "FAR@127.0.0.2"]
    settings.DICOM_PORT = settings.SETTLE_SECONDS = 0
    receiver = Receiver(senders.configured())
    with receiver.listening() as port:
        yield Clinic(receiver, port, tmp_path)


def test_only_a_listed_title_from_its_own_address_is_answered(clinic):
    assert dcmtk("echoscu", clinic.port)
    for titles in ({"title": "STRANGER"}, {"title": "FAR"}, {"called": "OTHER"}):
        assert not clinic.send([dicom.tomography()], **titles)
    assert not ReceivedObject.objects.exists()


@pytest.mark.parametrize("sender", ["DEVICE", "DEVICE@1.2", "DEVICE@127.0.0.1=Nowhere"])
def test_a_wrong_setting_is_named(site, settings, sender):
    settings.DICOM_SENDERS = [sender]
    with pytest.raises(InputError, match="OCT_TRIAGE_DICOM_SENDERS"):
        senders.configured()


def test_a_study_arrives_with_its_localizer_and_its_report_is_skipped(clinic):
    localizer = dicom.photograph(StudyInstanceUID="1.2")
    scan = dicom.tomography(
        PIXELS,
        localizer=localizer,
        StudyInstanceUID="1.2",
        syntax=uid.JPEG2000Lossless,
        ImagesInAcquisition=6,
    )
    assert clinic.send([localizer, dicom.report()])
    assert clinic.send([scan], "--propose-j2k-lossless")
    [stored] = clinic.settle()
    assert np.array_equal(scoring.load_volume(stored).pixels, PIXELS)
    assert (bool(stored.localizer_checksum), stored.completeness) == (True, "")
    assert not Upload.objects.filter(needs_attention=True).exists()


def test_a_flood_from_one_sender_waits_behind_the_clinic(clinic, monkeypatch):
    monkeypatch.setattr(pipeline, "CLINIC_SCANS", 2)
    assert clinic.send([dicom.tomography() for _ in range(3)])
    clinic.receiver.gather()
    priorities = Job.objects.order_by("pk").values_list("priority", flat=True)
    assert list(priorities) == [Priority.CLINIC, Priority.CLINIC, Priority.BULK]


def test_what_cannot_be_stored_is_not_acknowledged(clinic, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(storage, "save_original", full)
    assert not clinic.send([dicom.tomography()])
    assert not ReceivedObject.objects.exists()


def test_slices_over_several_associations_wait_and_become_one_scan(clinic, settings):
    slices = dicom.slice_by_slice(PIXELS)
    settings.SETTLE_SECONDS = 3600
    for some in (slices[3:], slices[:2], slices[1:3]):
        assert clinic.send(some)
        assert clinic.settle() == []
    settings.SETTLE_SECONDS = 0
    [scan] = clinic.settle()
    assert np.array_equal(scoring.load_volume(scan).pixels, PIXELS)


@pytest.mark.parametrize("first", [4, 6])
def test_a_transfer_that_broke_off_is_ungradable_until_it_is_made_good(clinic, first):
    slices = dicom.slice_by_slice(PIXELS)
    clinic.send(slices[:first], "--abort")
    [part] = clinic.settle()
    assert (part.band, "broke off" in part.reason) == ("ungradable", True)
    assert clinic.send(slices[4:])
    [whole] = clinic.settle()
    assert (whole.slices, whole.reason, whole.supersedes.get()) == (6, "", part)
    assert clinic.send(slices[:2])
    assert clinic.settle() == [whole]


@pytest.mark.parametrize("size", [1, 2])
def test_instances_that_count_afresh_are_one_scan_however_they_arrive(clinic, size):
    parts = dicom.in_parts(PIXELS, size, restart=True)
    clinic.send(parts[:1], "--abort")
    [part] = clinic.settle()
    assert (part.band, part.completeness) == ("ungradable", "interrupted")
    assert clinic.send(parts[2:])
    assert (clinic.settle(), Upload.objects.latest("pk").needs_attention) == ([part], True)
    assert clinic.send(parts[1:2])
    [whole] = clinic.settle()
    assert (whole.completeness, whole.supersedes.get()) == ("uncounted", part)
    assert np.array_equal(scoring.load_volume(whole).pixels, PIXELS)


def test_a_whole_volume_is_sound_though_its_association_is_aborted(clinic):
    clinic.send(dicom.in_parts(PIXELS, 6), "--abort")
    assert [scan.completeness for scan in clinic.settle()] == [""]


def test_companions_of_any_class_are_taken_and_skipped(clinic):
    device = AE("DEVICE")
    companions = [
        dicom.instance("1.2.840.10008.5.1.4.1.1.66.8", Modality="SEG"),
        dicom.instance("1.2.840.10008.5.1.4.1.1.999", Modality="SR"),
        dicom.instance("1.2.3.4", Modality="OPV"),
        dicom.tomography(SeriesDescription="Flow volume"),
    ]
    for each in companions:
        device.add_requested_context(each.SOPClassUID, uid.ExplicitVRLittleEndian)
    association = device.associate("127.0.0.1", clinic.port, ae_title="OCT_TRIAGE")
    assert [association.send_c_store(each).Status for each in companions] == [0] * 4
    association.release()
    assert clinic.settle() == []
    assert list(UploadItem.objects.values_list("result", flat=True)) == ["skipped"] * 4
    assert not Upload.objects.filter(needs_attention=True).exists()


def test_a_series_short_of_its_declared_count_is_no_scan_until_the_rest_comes(clinic):
    slices = dicom.slice_by_slice(PIXELS, ImagesInAcquisition=6)
    clinic.send(slices[:4])
    assert (clinic.settle(), Upload.objects.get().needs_attention) == ([], True)
    clinic.send(slices[4:])
    assert [(scan.slices, scan.completeness) for scan in clinic.settle()] == [(6, "")]


def test_serve_keeps_acknowledged_slices_across_a_crash(installation, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    installation.environment |= {
        "OCT_TRIAGE_DICOM_SENDERS": "DEVICE@127.0.0.1",
        "OCT_TRIAGE_DICOM_PORT": str(port),
    }
    slices = dicom.slice_by_slice(PIXELS)
    for some, seconds in ((slices[:3], "3600"), (slices[3:], "3600"), ([], "0")):
        installation.environment["OCT_TRIAGE_SETTLE_SECONDS"] = seconds
        installation.start()
        eventually(lambda: dcmtk("echoscu", port))
        if some:
            assert storescu(port, tmp_path, some)
            installation.signal_all(signal.SIGKILL)
    installation.token = installation.add_token()
    assert installation.ranked(1)[0]["slices"] == 6
