import io
import os
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener
from uuid import uuid4

import numpy as np
import pytest
from django.utils import timezone

from scoring.detectors.manifest import STARTER, open_bundle
from tests.scoring.readers import dicom_files as dicom
from tests.support.factories import run_jobs
from triage import storage
from triage.errors import StoreUnavailable
from triage.intake import sandbox
from triage.intake.dicom import spool
from triage.models import Scan
from triage.storage import backends, bundles


@pytest.fixture
def fetched(bucket):
    """The size of each answer from here on."""
    sizes = []
    backends.current().client.meta.events.register(
        "after-call.s3.GetObject", lambda parsed, **_: sizes.append(parsed.get("ContentLength"))
    )
    return sizes


@pytest.mark.parametrize("count", [1, 16])
def test_slices_cost_two_requests_and_little_more_than_their_size(fetched, count):
    pixels = np.random.default_rng(0).integers(0, 256, (49, 400, 500), dtype=np.uint8)
    storage.load_slices(storage.pixels_name(storage.save_pixels(pixels)), range(3, 3 + count))
    assert len(fetched) == 2
    assert sum(fetched) < pixels[:count].nbytes + 40_000


def test_a_download_that_breaks_off_goes_on_from_there(bucket):
    content, bodies = os.urandom(4 * 2**20), []
    storage.save("exports/a", [content])
    backends.current().client.meta.events.register(
        "after-call.s3.GetObject", lambda parsed, **_: bodies.append(parsed["Body"])
    )
    with storage.open("exports/a") as file:
        start = file.read(10)
        bodies[-1].close()
        assert (start + file.read() == content, len(bodies)) == (True, 3)


def test_a_file_that_is_replaced_while_open_is_not_mixed_with_its_successor(bucket):
    storage.save("exports/a", [b"a" * 100_000])
    with storage.open("exports/a") as file:
        storage.save("exports/a", [b"b" * 100_000])
        with pytest.raises(StoreUnavailable):
            file.read()


def test_objects_are_under_the_prefix_and_private(bucket, s3, settings):
    name = storage.original_name(storage.save_original(io.BytesIO(b"abc"))[0])
    assert s3.names(settings.S3_PREFIX) == {name}
    with pytest.raises(HTTPError, match="403"):
        build_opener(ProxyHandler({})).open(
            f"{s3.endpoint}/{s3.bucket}/{settings.S3_PREFIX}/{name}"
        )


def test_a_hosts_damaged_copy_of_a_model_is_fetched_again(fetched):
    digest = bundles.keep(STARTER).digest
    (bundles.path(digest) / "int8.onnx").write_bytes(b"damaged")
    assert open_bundle(bundles.path(digest)).digest == digest
    fetched.clear()
    bundles.path(digest)
    assert not fetched


def test_received_objects_wait_in_the_bucket(worker_model, bucket, site, settings, tmp_path):
    settings.SETTLE_SECONDS = 0
    (tmp_path / "object").write_bytes(dicom.encoded(dicom.tomography()))
    assert spool.store(site, "DEVICE", uuid4(), tmp_path / "object")
    spool.remove_leftovers()
    assert len(storage.names("spool/")) == 1
    spool.gather([], timezone.now())
    run_jobs()
    assert (bool(Scan.objects.get().score), storage.names("spool/")) == (True, [])


def test_readers_are_given_no_credentials(bucket, monkeypatch):
    monkeypatch.setenv("OCT_TRIAGE_SECRET_KEY", "secret")
    monkeypatch.setattr(sandbox, "_idle", [])
    child = sandbox._take_child()
    with open(f"/proc/{child.pid}/environ", "rb") as file:  # noqa: PTH123
        names = {line.partition(b"=")[0] for line in file.read().split(b"\0")}
    child.communicate()
    assert b"PATH" in names
    assert not names & {b"AWS_ACCESS_KEY_ID", b"AWS_SECRET_ACCESS_KEY", b"OCT_TRIAGE_SECRET_KEY"}


def test_a_folder_installation_verifies_a_model_without_boto3_or_torch():
    program = (
        "import sys, triage.config.wsgi, triage.config.urls\n"
        "from triage.storage import bundles\n"
        "from scoring.detectors.manifest import STARTER\n"
        "print(bundles.is_whole(bundles.keep(STARTER).digest), {'boto3', 'torch'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True set()\n"
