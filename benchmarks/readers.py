"""Time each reader on one eye and on a cube, beside the library that also reads the format.

python -m benchmarks.readers [--size eye|cube] [FORM...], with OCT_TRIAGE_DATA set. The pixels are
a real eye's, since speckle decides how slow compression is. eyepy is used if it is installed.
"""

import argparse
import importlib.util
import os
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
import pydicom

from scoring.phantom import write_export
from scoring.readers import Series, read
from scoring.volume import Pixels, Volume
from tests.scoring.readers.build import write
from tests.scoring.readers.forms import FORMS

XML = "HEYEX XML"


def cube_of(eye: Pixels) -> Pixels:
    return np.concatenate([eye, eye[:, ::-1], eye[:, :32]], axis=1)[np.arange(128) % len(eye)]


def ours(folder: Path) -> Pixels:
    [result] = read(folder)
    assert isinstance(result, Series), result
    return result.volume.pixels


def with_pydicom(folder: Path) -> object:
    return np.stack([pydicom.dcmread(path).pixel_array for path in folder.iterdir()])


def with_nibabel(folder: Path) -> object:
    with nibabel.openers.Opener(next(folder.glob("*.nii*"))) as file:
        return np.asarray(nibabel.Nifti1Image.from_bytes(file.read()).dataobj)


def with_eyepy(form: str, folder: Path) -> object:
    from eyepy import import_heyex_vol
    from eyepy.core.utils import from_e2e_intensity
    from eyepy.io import HeE2eReader

    if form == ".vol":
        return import_heyex_vol(folder / "scan").data
    with HeE2eReader(folder / "scan") as reader:  # its importer needs segmented layers
        return from_e2e_intensity(reader.series[0].get_bscans())


def peer(form: str) -> tuple[str, Callable[[Path], object]] | None:
    if form.startswith("DICOM"):
        return "pydicom", with_pydicom
    if form.startswith("NIfTI"):
        return "nibabel", with_nibabel
    if form in (".vol", "E2E") and importlib.util.find_spec("eyepy"):
        return "eyepy", partial(with_eyepy, form)
    return None


def best_of(runs: int, work: Callable[[], object]) -> str:
    """The least wall-clock and CPU milliseconds."""
    times = []
    for _ in range(runs):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return " / ".join(f"{min(column) * 1000:,.0f}" for column in zip(*times, strict=True))


def measure(form: str, pixels: Pixels, folder: Path, runs: int) -> str:
    if form == XML:
        write_export(Volume(pixels), folder)
    else:
        write(folder, FORMS[form](pixels))
    if form.startswith("NIfTI"):  # nibabel goes by the extension
        (folder / "scan").rename(folder / ("scan.nii.gz" if "gzip" in form else "scan.nii"))
    tracemalloc.start()
    found = ours(folder)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    assert np.array_equal(found, pixels)
    beside = ""
    if library := peer(form):
        try:
            beside = f"{library[0]} {best_of(runs, partial(library[1], folder))}"
        except RuntimeError:  # pydicom has no decoder installed for it
            beside = f"{library[0]} cannot"
    return f"| {form} | {best_of(runs, partial(ours, folder))} | {peak:.0f} | {beside} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", nargs="*", default=[XML, *FORMS], metavar="FORM")
    parser.add_argument("--size", choices=("eye", "cube"), default="eye")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    eye = ours(Path(os.environ["OCT_TRIAGE_DATA"]) / "heyex-xml/AMD/amd-1")
    pixels = eye if options.size == "eye" else cube_of(eye)
    print(f"| {pixels.shape} | Wall / CPU ms | Peak MB | Beside |\n|---|---|---|---|")
    for form in options.forms:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(form, pixels, Path(folder), options.runs), flush=True)


if __name__ == "__main__":
    main()
