"""A folder's images as one volume, or as a scan each."""

from collections.abc import Iterator
from functools import partial

from scoring.errors import InputError
from scoring.readers.files import File, Folder, natural_key
from scoring.readers.images import SUFFIXES, MixedImagesError, decode_slices, is_image
from scoring.readers.label_maps import unless_mask
from scoring.readers.numbering import stem, why_not_one_volume
from scoring.readers.results import Result, attempt
from scoring.volume import Volume

ADVICE = (
    "Put each whole volume in a folder of its own, "
    "or use --each-image to take every image as a separate scan."
)


def read(folder: Folder) -> Iterator[Result]:
    files = folder.take(belongs)
    if folder.each_image or len(files) == 1:
        for file in files:
            yield unless_mask(attempt(file.place, partial(_volume, [file])))
    elif files:
        yield unless_mask(attempt(folder.place, partial(_volume, files)))


def belongs(file: File) -> bool:
    # A slice damaged past recognition must take its volume with it, not shorten it.
    return is_image(file) or file.name.lower().endswith(SUFFIXES)


def _volume(files: list[File]) -> Volume:
    files = sorted(files, key=lambda file: natural_key(stem(file.name)))
    if reason := why_not_one_volume([file.name for file in files]):
        raise InputError(f"{reason} {ADVICE}")
    try:
        return Volume(decode_slices(files))
    except MixedImagesError as error:
        raise InputError(f"{error} {ADVICE}") from error
