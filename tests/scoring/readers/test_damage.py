"""Whatever is done to a file, reading it ends in a whole volume or a refusal."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.readers import Refusal, Series, read
from tests.scoring.readers.build import export, image_bytes, indexed, stack, values, write, zipped
from tests.scoring.readers.forms import FORMS

pytestmark = pytest.mark.filterwarnings("ignore:::PIL", "ignore:::pydicom")
EXPORT = export()


@st.composite
def damaged(draw, content):
    changed = bytearray(content)
    for place in draw(st.lists(st.integers(0, len(content) - 1), max_size=4)):
        changed[place] = draw(st.integers(0, 255))
    return bytes(changed[: draw(st.none() | st.integers(0, len(content)))])


def volumes(files, name=""):
    with tempfile.TemporaryDirectory() as folder:
        results = list(read(write(Path(folder), files) / name))
    assert results
    assert all(each.error for each in results if isinstance(each, Refusal))
    return [each.volume for each in results if isinstance(each, Series)], results


@pytest.mark.parametrize("form", ["PNG", "JPEG", "BMP", "TIFF"])
@given(draws=st.data())
def test_a_damaged_slice_never_shortens_its_volume(form, draws):
    files = stack(2) | {f"3.{form}": draws.draw(damaged(image_bytes(3, form)))}
    found, results = volumes(files)
    assert len(results) == 1
    assert all(volume.pixels.shape == (3, 12, 16) for volume in found)


@settings(max_examples=300)
@given(damaged(zipped(EXPORT)))
def test_a_damaged_zip(content):
    _, results = volumes({"z": content}, "z")
    exports = [each for each in results if isinstance(each, Series) and "xml" in each.name]
    assert all(values(each.volume) == [1, 2, 3] for each in exports)


@pytest.mark.parametrize("form", FORMS)
def test_a_damaged_file_of_any_format_never_passes_for_a_shorter_volume(form):
    files = FORMS[form](indexed())
    name = next(iter(files))

    @given(damaged(files[name]))
    def check(content):
        found, results = volumes(files | {name: content})
        assert all(volume.pixels.dtype == "uint8" and volume.pixels.size for volume in found)
        # A changed byte may move a slice to another patient or stack, but not out of sight.
        is_whole = sum(len(volume.pixels) for volume in found) == 3
        assert is_whole or any(isinstance(each, Refusal) for each in results)

    check()


@settings(max_examples=200)
@given(damaged(EXPORT["export.xml"]))
def test_damaged_xml(content):
    found, _ = volumes(EXPORT | {"export.xml": content}, "export.xml")
    assert all(sorted(values(volume)) == [1, 2, 3] for volume in found)


@settings(max_examples=300)
@given(
    st.sampled_from([m.span(1) for m in re.finditer(rb">([^<]+)<", EXPORT["export.xml"])]),
    st.sampled_from(["", "-1", "0", "nan", "inf", "1e11", "9" * 400, "x", "OCT", "2.5"]),
)
def test_nonsense_in_any_field(span, value):
    xml = EXPORT["export.xml"]
    content = xml[: span[0]] + value.encode() + xml[span[1] :]
    found, _ = volumes(EXPORT | {"export.xml": content}, "export.xml")
    assert all(sorted(values(volume)) == [1, 2, 3] for volume in found)


@given(st.lists(st.text("ab0129-_ .", min_size=1, max_size=6), min_size=1, max_size=5, unique=True))
def test_any_names_give_all_the_images_or_none(names):
    found, results = volumes({f"s{name}.png": image_bytes(1) for name in names})
    assert len(results) == 1
    assert all(len(volume.pixels) == len(names) for volume in found)
