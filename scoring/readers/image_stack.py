"""A folder's images as one volume, or as a scan each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from scoring.errors import InputError
from scoring.readers import limits
from scoring.readers.files import File, Folder, natural_key
from scoring.readers.images import SUFFIXES, MixedImagesError, decode_pictures, is_image
from scoring.readers.label_maps import unless_mask
from scoring.readers.numbering import stem, why_not_one_volume
from scoring.readers.pictures.unpacking import (
    PHOTOGRAPH,
    Picture,
    as_localizer,
    is_photograph,
    unpack,
)
from scoring.readers.results import Refusal, Result, Series, Skipped, attempt
from scoring.volume import Localizer, Volume

ADVICE = (
    "Put each whole volume in a folder of its own, "
    "or use --each-image to take every image as a separate scan."
)

Photographs = dict[File, Localizer | None]
"""Each with the localizer that it would make, if it is grey."""


def read(folder: Folder) -> Iterator[Result]:
    files = folder.take(belongs)
    if folder.each_image or len(files) == 1:
        yield from map(_single, files)
        return
    files.sort(key=lambda file: natural_key(stem(file.name)))
    photographs = _photographs(files)
    yield from map(_skipped, photographs)
    if slices := [file for file in files if file not in photographs]:
        place = folder.place if len(slices) > 1 else slices[0].place
        yield unless_mask(attempt(place, partial(_volume, slices, photographs)))


def belongs(file: File) -> bool:
    # A slice damaged past recognition must take its volume with it, not shorten it.
    return is_image(file) or file.name.lower().endswith(SUFFIXES)


def _single(file: File) -> Result:
    try:
        stack, chromas = decode_pictures([file])
        if is_photograph(Picture(stack[0], chromas[0])):
            return _skipped(file)
        return unless_mask(Series(file.place, unpack(stack, chromas)))
    except InputError as error:
        return Refusal(file.place, str(error))


def _skipped(file: File) -> Skipped:
    return Skipped(file.place, f"{file.label} {PHOTOGRAPH}")


def _photographs(files: list[File]) -> Photographs:
    """Sought at both ends of each run of like names. One amid the slices may hide a gap."""
    found: Photographs = {}
    if len(files) > 2 * limits.SLICES:
        return found
    runs = defaultdict(list)
    for file in files:
        runs[_words(file)].append(file)
    for run in runs.values():
        for end in (0, -1):
            while run and (picture := _photograph(run[end])):
                # Two are enough to know that none can be chosen.
                is_kept = sum(map(bool, found.values())) < 2
                found[run.pop(end)] = as_localizer(picture) if is_kept else None
    return found


def _words(file: File) -> tuple[str, ...]:
    return tuple(text for text, _ in natural_key(stem(file.name)))


def _photograph(file: File) -> Picture | None:
    try:
        stack, chromas = decode_pictures([file])
    except InputError:  # it stays with the slices, whose refusal says why
        return None
    picture = Picture(stack[0], chromas[0])
    return picture if is_photograph(picture) else None


def _volume(files: list[File], photographs: Photographs) -> Volume:
    names = [file.name for file in files]
    # A photograph may have taken the first number.
    alike = [file.name for file in photographs if _words(file) == _words(files[0])]
    if (reason := why_not_one_volume(names)) and why_not_one_volume(names + alike):
        raise InputError(f"{reason} {ADVICE}")
    try:
        volume = unpack(*decode_pictures(files))
    except MixedImagesError as error:
        raise InputError(f"{error} {ADVICE}") from error
    # Of several views, nothing says which is this scan's.
    views = list(filter(None, photographs.values()))
    localizer = volume.localizer or (views[0] if len(views) == 1 else None)
    return replace(volume, localizer=localizer, uncounted=len(files) > 1)
