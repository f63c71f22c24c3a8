"""Exports whose file names matter, sent as uploads."""

import numpy as np
import pytest

from tests.scoring.readers.build import zipped
from tests.scoring.readers.device_files import cirrus, fda
from tests.support.factories import receive
from triage.intake import pipeline
from triage.models import Scan
from triage.worklist import scoring

CUBE = np.random.default_rng(0).integers(0, 256, (3, 1024, 200), np.uint8)
EXPORT = cirrus(CUBE) | cirrus(CUBE, content="cube_raw.img") | cirrus(CUBE, content="lslo.bin")


@pytest.mark.parametrize(
    ("name", "content"), [*cirrus(CUBE).items(), ("visit.zip", zipped(EXPORT))], ids=["file", "zip"]
)
def test_a_cirrus_cube_is_filed_by_its_name(site, name, content):
    upload = receive(site, content, name=name)
    pipeline.run_next(upload=upload)
    upload.refresh_from_db()
    scan = Scan.objects.get()
    assert (scan.patient.identifier, scan.eye, upload.needs_attention) == ("007", "R", False)
    assert np.array_equal(scoring.load_volume(scan).pixels, CUBE)


def test_a_copy_that_says_it_is_of_the_disc_is_not_a_duplicate(site):
    for fixation in (2, 1):
        upload = receive(site, fda(fixation=fixation), "scan.fda")
        pipeline.run_next(scan=None)
    upload.refresh_from_db()
    assert [scan.non_macular for scan in Scan.objects.order_by("pk")] == [False, True]
    assert upload.needs_attention
