"""Heidelberg Eye Explorer's XML export: one XML file with an image file for each B-scan."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import PureWindowsPath
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from scoring.errors import InputError
from scoring.readers import geometry, image_stack
from scoring.readers.companions import CompanionError, attempt_or_skip
from scoring.readers.files import File, Folder
from scoring.readers.heidelberg import heyex_fields as fields
from scoring.readers.heidelberg.heyex_fields import CONTEXT
from scoring.readers.images import SUFFIXES, decode_pictures
from scoring.readers.numbering import describe_gap
from scoring.readers.pictures.unpacking import white_on_black
from scoring.readers.results import Refusal, Result
from scoring.volume import Localizer, Volume

Images = dict[Element, File | None]


def read(folder: Folder) -> Iterator[Result]:
    refusals = []
    for result in _read_exports(folder):
        if isinstance(result, Refusal):
            refusals.append(result)
        else:
            yield result
    # These may be slices of the broken export, and must not pass for a scan of their own.
    if refusals and (strays := folder.take(image_stack.belongs)):
        note = f"Other images in its folder were not read: {len(strays)}, from {strays[0].label}."
        refusals[-1] = Refusal(refusals[-1].name, f"{refusals[-1].error} {note}")
    yield from refusals


def _read_exports(folder: Folder) -> Iterator[Result]:
    for file in folder.take(is_export):
        try:
            found = _find_series(file)
        except InputError as error:
            yield Refusal(file.place, str(error))
            continue
        for count, (patient, study, series) in enumerate(found, 1):
            name = file.place if len(found) == 1 else f"{file.place}#{count}"
            files = {image: folder.companion(_url(image).name) for image in series.findall("Image")}
            yield attempt_or_skip(name, partial(_volume, patient, study, series, files))


def take_exports(folder: Folder) -> list[File]:
    """The XML files and every image beside them, since any may be one of their slices."""
    exports = folder.take(is_export)
    return exports and exports + folder.take(image_stack.belongs)


def is_export(file: File) -> bool:
    # Without its zero bytes, UTF-16 markup reads as ASCII.
    return re.search(rb"<(!DOCTYPE )?HEDX", file.head.replace(b"\0", b"")) is not None


def _find_series(file: File) -> list[tuple[Element, Element, Element]]:
    try:
        root = ElementTree.fromstring(file.content())
    except DefusedXmlException as error:
        raise InputError(f"{file.label} declares XML entities, which no export does.") from error
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(
            f"{file.label} is cut short, damaged or not in the encoding that it declares "
            f"(UTF-8 if none): {error}. Export it again."
        ) from error
    found = [
        (patient, study, series)
        for patient in root.iterfind("BODY/Patient")
        for study in patient.iterfind("Study")
        for series in study.iterfind("Series")
    ]
    if not found:
        raise InputError("The export holds no series.")
    if len(found) != sum(1 for _ in root.iter("Series")):
        raise InputError("The export has a series that belongs to no patient's study.")
    return found


def _volume(patient: Element, study: Element, series: Element, files: Images) -> Volume:
    bscans = _numbered_bscans(series)
    lines = [line for image in bscans if (line := fields.line(image))]
    slice_mm = None
    if len(lines) == len(bscans):
        order, slice_mm = geometry.arrange(lines)
        bscans, lines = [bscans[index] for index in order], [lines[index] for index in order]
    else:
        lines = []
    slices = [_file(image, files) for image in bscans]
    if len(set(slices)) < len(slices):
        raise InputError("The export names the same image file for two slices.")
    pixels = white_on_black(*decode_pictures(slices))
    rows, columns = pixels.shape[1:]
    width, height = (fields.integer(bscans[0], f"{CONTEXT}/{tag}") for tag in ("Width", "Height"))
    if (width or columns, height or rows) != (columns, rows):
        raise InputError(
            f"The export declares B-scans of {width}x{height}, but they are {columns}x{rows}."
        )
    row_mm, column_mm = (fields.number(bscans[0], f"{CONTEXT}/Scale{axis}") for axis in "YX")
    return Volume(
        pixels,
        spacing=geometry.spacing(row_mm, column_mm, slice_mm),
        identity=fields.identity(patient),
        eye=fields.eye(series),
        acquired_at=fields.acquired_at(study, bscans[0]),
        device=fields.device(series),
        localizer=_localizer(series, files, lines),
        non_macular=fields.is_non_macular(series, bscans),
        uncounted=len(bscans) > 1 and fields.integer(series, "NumImages") is None,
        device_thickness=fields.thickness(series),
    )


def _numbered_bscans(series: Element) -> list[Element]:
    """The B-scans by their number, provided that none is missing."""
    images = series.findall("Image")
    bscans = sorted(_of_type(series, "OCT"), key=_number)
    declared = fields.integer(series, "NumImages") or 0
    if images and len(images) >= declared and all(map(fields.is_companion, images)):
        raise CompanionError("This series holds fundus or angiography images, and no scan.")
    if not bscans:
        raise InputError("This series holds no OCT B-scans.")
    others = set(images) - set(bscans)
    unscanned = {fields.line(each) for each in others} - {None, *map(fields.line, bscans)}
    if unscanned or not all(fields.text(each, "ImageType/Type") for each in others):
        raise InputError("The export has a slice that is not marked as an OCT image.")
    numbers = sorted({_number(image) for image in images})
    # Image 0 is the localizer, which may be left out.
    if declared > len(images) + (numbers[0] > 0 and not _of_type(series, "LOCALIZER")):
        gap = describe_gap(sorted({0, *numbers, declared})) or "Some are missing."
        raise InputError(
            f"The export declares {declared} images but lists {len(images)}. {gap} "
            "Export the scan again."
        )
    # An export of some chosen slices counts only those, but they keep their numbers.
    start = numbers[0] if _of_type(series, "LOCALIZER") else 0
    if len(bscans) > 1 and (lost := describe_gap(sorted({start, *numbers}))):
        raise InputError(f"{lost} Export the scan again.")
    return bscans


def _localizer(series: Element, files: Images, lines: list[geometry.Line]) -> Localizer | None:
    """The scan is still worth scoring if this is missing or damaged."""
    try:
        image = _of_type(series, "LOCALIZER")[0]
        pixels = decode_pictures([_file(image, files)])[0][0]
    except (IndexError, InputError):
        return None
    x_mm, y_mm = (fields.number(image, f"{CONTEXT}/Scale{axis}") for axis in "XY")
    return Localizer(pixels, geometry.in_pixels(lines, x_mm, y_mm))


def _file(image: Element, files: Images) -> File:
    """The URL is a path on the device's computer; only its last part is used."""
    url = _url(image)
    if ".." in url.parts or url.suffix.lower() not in SUFFIXES:
        raise InputError(f"Slice {_number(image)} points to something other than its image file.")
    if file := files[image]:
        return file
    raise InputError(
        f"Slice {_number(image)} is missing: {url.name} is not beside the XML file. "
        "Give the export's whole folder, or a zip of it."
    )


def _url(image: Element) -> PureWindowsPath:
    return PureWindowsPath(fields.text(image, "ImageData/ExamURL"))


def _of_type(series: Element, kind: str) -> list[Element]:
    images = series.iterfind("Image")
    return [image for image in images if fields.text(image, "ImageType/Type").upper() == kind]


def _number(image: Element) -> int:
    number = fields.integer(image, "ImageNumber")
    return (fields.integer(image, "ID") or 0) if number is None else number
