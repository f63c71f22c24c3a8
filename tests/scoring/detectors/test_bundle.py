import json
import shutil

import pytest

from scoring.detectors.manifest import STARTER, open_bundle, read_manifest
from scoring.errors import InputError


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "model")


def edit_manifest(bundle, **fields):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields), newline="\r\n")


def test_the_starter_is_whole_small_and_fitted_on_normals():
    manifest = open_bundle(STARTER)
    assert sum(path.stat().st_size for path in STARTER.iterdir()) < 25e6
    assert not any("diseased_bscans" in fit for fit in manifest.provenance["fits"])


def test_the_manifests_layout_is_no_part_of_the_digest(bundle):
    edit_manifest(bundle)
    assert open_bundle(bundle) == read_manifest()


@pytest.mark.parametrize(
    "damage",
    [
        lambda bundle: (bundle / "weights.safetensors").write_bytes(b"cut short"),
        lambda bundle: (bundle / "int8.onnx").unlink(),
        lambda bundle: edit_manifest(bundle, volume_thresholds={"flagged": 99, "borderline": 98}),
    ],
)
def test_a_changed_bundle_is_refused(bundle, damage):
    damage(bundle)
    with pytest.raises(InputError, match="damaged or was edited"):
        open_bundle(bundle)


def test_a_newer_format_asks_for_an_upgrade(bundle):
    edit_manifest(bundle, format_version=2, something_new=1)
    with pytest.raises(InputError, match="upgrade"):
        open_bundle(bundle)


def test_another_folder_is_not_a_bundle(tmp_path):
    with pytest.raises(InputError, match="not a model bundle"):
        open_bundle(tmp_path)
