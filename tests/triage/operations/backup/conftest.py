import shutil

import pytest

from tests.support.backups import released_backup


@pytest.fixture(scope="session")
def original(new_place, tmp_path_factory):
    """An installation on SQLite with something in nearly every table. Leave it as it is."""
    place = new_place()
    place.call("restore", released_backup(tmp_path_factory.mktemp("released")))
    return place


@pytest.fixture
def used(new_place, original):
    """A copy of that, to do anything to."""
    place = new_place()
    shutil.copytree(original.home, place.home)
    return place


@pytest.fixture
def backup(used, tmp_path):
    used.call("backup", tmp_path / "backup")
    return tmp_path / "backup"
