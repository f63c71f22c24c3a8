"""Volumes that span files, and series that hold several volumes."""

import random
from itertools import combinations

import pytest

from scoring.readers import Series, Skipped, read
from tests.scoring.readers.build import indexed, only_error, only_volume, outcomes, values, write
from tests.scoring.readers.dicom_files import (
    in_parts,
    item,
    measures,
    named,
    photograph,
    slice_by_slice,
    tomography,
)

WHOLE = list(range(1, 13))
OTHER = list(range(21, 33))
SERIES = {"StudyInstanceUID": "1.2", "SeriesInstanceUID": "1.2.3"}
FORMS = pytest.mark.parametrize(
    "form", [{"restart": r, "placed": p} for r in (False, True) for p in (False, True)], ids=str
)


@pytest.fixture
def saved(tmp_path_factory):
    """In a folder of their own, under names that say nothing of their order."""

    def save(*datasets):
        shuffled = random.Random(1).sample(datasets, len(datasets))
        return write(tmp_path_factory.mktemp("series"), named(shuffled))

    return save


def volumes(folder):
    return sorted(outcomes(folder).values(), key=str)


@FORMS
@pytest.mark.parametrize("size", [1, 3, 5, 6, 8])
def test_instances_make_one_volume_with_an_unconfirmed_count(saved, form, size):
    volume = only_volume(saved(*in_parts(indexed(WHOLE), size, **form)))
    assert (values(volume), volume.uncounted) == (WHOLE, True)
    assert volume.spacing.slice_mm == pytest.approx(0.2 / 12, rel=0.01)


@FORMS
def test_a_last_instance_of_one_frame(saved, form):
    assert values(only_volume(saved(*in_parts(indexed(WHOLE[:10]), 3, **form)))) == WHOLE[:10]


@FORMS
@pytest.mark.parametrize("declared", [None, 4])
@pytest.mark.parametrize("size", [1, 3])
def test_no_part_passes_for_the_whole(saved, form, size, declared):
    slices = WHOLE[: 4 * size]
    parts = in_parts(indexed(slices), size, **form, ImagesInAcquisition=declared and len(slices))
    for some in (some for count in (1, 2, 3) for some in combinations(parts, count)):
        if some == tuple(parts[: len(some)]) and not declared:
            assert only_volume(saved(*some)).uncounted
        else:
            assert "Send all the files" in only_error(saved(*some))


def test_places_show_a_missing_instance_where_numbers_do_not(saved):
    parts = in_parts(indexed(WHOLE), 3, restart=True, InstanceNumber=1)
    assert sorted(values(only_volume(saved(*parts)))) == WHOLE
    assert "from the middle" in only_error(saved(*parts[:2], parts[3]))


@pytest.mark.parametrize("size", [1, 3])
def test_a_count_that_is_met_confirms_it(saved, size):
    parts = in_parts(indexed(WHOLE), size, restart=True, ImagesInAcquisition=12)
    assert not only_volume(saved(*parts)).uncounted


@FORMS
def test_instances_in_folders_of_their_own(given_files, form):
    files = named(in_parts(indexed(WHOLE), 3, **form), "{}/object")
    assert values(only_volume(given_files(files))) == WHOLE


@FORMS
@pytest.mark.parametrize("size", [1, 3])
def test_two_studies_whose_folders_alternate(given_files, form, size):
    files = named(in_parts(indexed(WHOLE), size, **form), "{}/a/object")
    files |= named(in_parts(indexed(OTHER), size, **form), "{}/b/object")
    assert volumes(given_files(files)) == [WHOLE, OTHER]


@pytest.mark.parametrize("folder", ["a", "z"])
def test_a_partial_copy_takes_no_slices_from_the_whole(tmp_path, folder):
    slices = in_parts(indexed(WHOLE), 1, restart=True, placed=False)
    files = named(slices, "m/{}") | named(slices[:4] + slices[8:], folder + "/{}")
    found = [one for one in read(write(tmp_path, files)) if not isinstance(one, Skipped)]
    assert [(one.name, values(one.volume)) for one in found] == [("m/1", WHOLE)]


@FORMS
@pytest.mark.parametrize("size", [1, 3, 12])
def test_two_acquisitions_in_one_series_stay_apart(saved, form, size):
    first = in_parts(indexed(WHOLE), size, **form, **SERIES)
    second = in_parts(indexed(OTHER), size, **form, **SERIES)
    is_told_apart = form["placed"] or not form["restart"] or size == 12
    for part in second:
        part.InstanceNumber += len(first)
        part.AcquisitionNumber = 1 if is_told_apart else 2
    assert volumes(saved(*first, *second)) == [WHOLE, OTHER]


def test_narrow_rasters_taken_minutes_apart_stay_apart(saved):
    first, second = in_parts(indexed(WHOLE), 3, restart=True, placed=False)[:2]
    second.AcquisitionDateTime = "20240304090807"
    assert volumes(saved(first, second)) == [[1, 2, 3], [4, 5, 6]]


def test_slices_that_each_have_a_stack_id_and_one_concatenation_uid(saved):
    files = in_parts(indexed(WHOLE), 1, restart=True, placed=False, ConcatenationUID="1.9")
    for each in files:
        [content] = each.PerFrameFunctionalGroupsSequence[0].FrameContentSequence
        content.StackID = str(each.InstanceNumber)
    assert values(only_volume(saved(*files))) == WHOLE


def test_earlier_numbers_may_belong_to_the_localizer_or_the_other_eye(saved):
    unnumbered = {"PerFrameFunctionalGroupsSequence": None, "StudyInstanceUID": "1.2"}
    right = slice_by_slice(numbers=[2, 3], SeriesInstanceUID="1.2.3", **unnumbered)
    left = slice_by_slice(numbers=[4, 5], ImageLaterality="L", **unnumbered)
    found = read(saved(photograph(InstanceNumber=1, **SERIES), *right, *left))
    assert sorted(values(one.volume) for one in found if isinstance(one, Series)) == [
        [2, 3],
        [4, 5],
    ]
    complete = slice_by_slice(numbers=[1, 2, 3, 4, 5], **unnumbered)
    assert "starts at file 4" in volumes(saved(*complete, *left))[0]


@pytest.mark.parametrize(
    ("slices", "description", "is_whole"),
    [
        (1, "Line", True),
        (1, "Radial", False),
        (5, "HD 5 Line Raster", True),
        (5, "HD 21 Line", False),
        (5, "Macular Cube", False),
        (25, "Macular Cube", True),
    ],
)
def test_a_lone_instance_with_a_late_number(saved, slices, description, is_whole):
    scan = tomography(
        indexed(range(slices)),
        InstanceNumber=3,
        SeriesDescription=description,
        SharedFunctionalGroupsSequence=[item(PixelMeasuresSequence=measures(slice_mm=0.008))],
    )
    if is_whole:
        assert not only_volume(saved(scan)).uncounted
    else:
        assert "starts at file 3" in only_error(saved(scan))
