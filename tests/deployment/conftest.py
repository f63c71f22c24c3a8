import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.deployment.installing import CleanEnvironment, Place, build_wheel


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="session")
def clean(wheel):
    with tempfile.TemporaryDirectory(prefix="oct-triage-clean-") as folder:
        yield CleanEnvironment(Path(folder))


@pytest.fixture
def place(clean, tmp_path):
    with closing(Place(clean, tmp_path.name)) as place:
        yield place


@pytest.fixture
def real_eye(data, tmp_path):
    """A zip of one real eye, by its folder in the HEYEX exports."""

    def zipped(name):
        made = shutil.make_archive(tmp_path / Path(name).name, "zip", data / "heyex-xml" / name)
        return Path(made).read_bytes()

    return zipped
