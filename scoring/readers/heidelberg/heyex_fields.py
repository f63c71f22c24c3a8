"""Values in a HEYEX XML export. One that is absent or makes no sense is unknown."""

from datetime import date, datetime, time
from xml.etree.ElementTree import Element

from scoring.readers import geometry, metadata
from scoring.readers.geometry import Line
from scoring.volume import ZONES, Eye, Identity

CONTEXT = "OphthalmicAcquisitionContext"
ETDRS_DIAMETERS_MM = [1, 3, 6]
THICKEST_MM = 3


def text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def number(element: Element, path: str) -> float | None:
    try:
        value = float(text(element, path).replace(",", "."))
    except ValueError:
        return None
    return value if abs(value) < 1e12 else None  # also drops NaN


def integer(element: Element, path: str) -> int | None:
    value = number(element, path)
    return None if value is None else int(value)


def identity(patient: Element) -> Identity:
    # <ID> is a row number in the device's own database, not the clinic's patient id.
    names = (text(patient, "LastName"), text(patient, "FirstNames"))
    return metadata.identity(text(patient, "PatientID"), *names, _date(patient, "Birthdate"))


def eye(series: Element) -> Eye | None:
    """The series or each of its images may name the eye; they must agree."""
    return metadata.eye(mark.text or "" for mark in series.iter("Laterality"))


def device(series: Element) -> str | None:
    tags = ("Manufacturer", "ManufacturerModelName")
    return " ".join(text(series, f"GeneralEquipment/{tag}") for tag in tags).strip() or None


def acquired_at(study: Element, image: Element) -> datetime | None:
    day = _date(study, "StudyDate")
    hour, minute, second = (
        integer(image, f"AcquisitionTime/Time/{tag}") or 0 for tag in ("Hour", "Minute", "Second")
    )
    try:
        clock = time(hour, minute, second)
    except (ValueError, OverflowError):
        clock = time()
    return datetime.combine(day, clock) if day else None


def thickness(series: Element) -> dict[str, float | None] | None:
    """Micrometres by ETDRS zone. Grids of other sizes use the same names for other areas."""
    for grid in series.iterfind("ThicknessGrid"):
        if [number(grid, f"Diameter{ring}") for ring in "123"] == ETDRS_DIAMETERS_MM:
            given = {
                text(zone, "Name"): round(1000 * mm, 1)
                for zone in grid.iterfind("Zone")
                if 0 < (mm := number(zone, "AvgThickness") or 0) < THICKEST_MM
            }
            if given.keys() & ZONES:
                return {name: given.get(name) for name in ZONES}
    return None


def line(image: Element) -> Line | None:
    x0, y0, x1, y1 = (
        number(image, f"{CONTEXT}/{end}/Coord/{axis}") for end in ("Start", "End") for axis in "XY"
    )
    return None if x0 is None or y0 is None or x1 is None or y1 is None else (x0, y0, x1, y1)


def is_non_macular(series: Element, bscans: list[Element]) -> bool:
    pattern = f"{text(series, 'Type')} {text(series, 'ExaminedStructure')}"
    return (
        metadata.names_other_than_macula(pattern)
        or any(map(_is_circle, bscans))
        or geometry.has_circle([each for each in map(line, bscans) if each])
    )


def is_companion(image: Element) -> bool:
    """Angiography, or a picture of a named kind that has no place on the fundus."""
    kind = text(image, "ImageType/Type").upper()
    has_place = image.find(f"{CONTEXT}/Start") is not None
    return kind.startswith(("OCTA", "ANGIO")) or (kind not in ("", "OCT") and not has_place)


def _is_circle(image: Element) -> bool:
    tags = {child.tag for child in image.iterfind(f"{CONTEXT}/*")}
    return bool(tags & {"Center", "Radius"}) or ("Start" in tags and "End" not in tags)


def _date(element: Element, path: str) -> date | None:
    year, month, day = (
        integer(element, f"{path}/Date/{tag}") or 0 for tag in ("Year", "Month", "Day")
    )
    return metadata.day(year, month, day)
