import pytest

from tests.scoring.readers.build import write, zipped


@pytest.fixture(params=["folder", "zip"])
def given_files(request, tmp_path):
    """Save files as a folder, and as a zip with no extension, as an upload is stored."""

    def save(files):
        if request.param == "folder":
            return write(tmp_path, files)
        return write(tmp_path, {"stored": zipped(files)}) / "stored"

    return save
