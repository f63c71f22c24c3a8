"""Write a volume the way HEYEX exports one."""

from datetime import date
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

from PIL import Image

from scoring.volume import Pixels, Volume

USUAL_COLUMN_MM = 0.0115

Tree = dict[str, Any]


def write_export(volume: Volume, folder: Path) -> None:
    """Write export.xml and its images into `folder`, which is made if need be."""
    folder.mkdir(parents=True, exist_ok=True)
    images = []
    if volume.localizer:
        scale = {"ScaleX": USUAL_COLUMN_MM, "ScaleY": USUAL_COLUMN_MM}
        images.append(_image(volume, folder, 0, volume.localizer.pixels, scale))
    for index, pixels in enumerate(volume.pixels):
        context = {"ScaleX": volume.spacing.column_mm, "ScaleY": volume.spacing.row_mm}
        images.append(_image(volume, folder, index + 1, pixels, context | _line(volume, index)))
    series = {
        "Modality": "OCT",
        "Type": "Circle" if volume.non_macular else "Volume",
        "GeneralEquipment": {"ManufacturerModelName": volume.device},
        "NumImages": len(images),
        "Image": images,
    }
    patient = {
        "PatientID": volume.identity.patient_id,
        "LastName": volume.identity.name,
        "Birthdate": _date(volume.identity.birth_date),
        "Study": {"StudyDate": _date(volume.acquired_at), "Series": series},
    }
    root = Element("HEDX")
    _append(root, "BODY", {"Patient": patient})
    ElementTree(root).write(folder / "export.xml", encoding="utf-8", xml_declaration=True)


def _image(volume: Volume, folder: Path, number: int, pixels: Pixels, context: Tree) -> Tree:
    name = f"{0x5A000000 + number * 0x41EB0:08X}.tif"
    Image.fromarray(pixels).save(folder / name)
    at = volume.acquired_at
    size = {"Width": pixels.shape[1], "Height": pixels.shape[0]}
    return {
        "ID": number,
        "ImageNumber": number,
        "Laterality": volume.eye,
        "AcquisitionTime": at
        and {"Time": {"Hour": at.hour, "Minute": at.minute, "Second": at.second}},
        "ImageType": {"Type": "OCT" if number else "LOCALIZER"},
        "OphthalmicAcquisitionContext": size | context,
        "ImageData": {"Extension": "TIF", "ExamURL": f"file:///C:\\Export\\{name}"},
    }


def _line(volume: Volume, index: int) -> Tree:
    if volume.localizer and volume.localizer.slice_lines:
        x0, y0, x1, y1 = (place * USUAL_COLUMN_MM for place in volume.localizer.slice_lines[index])
    elif volume.spacing.slice_mm:
        x0, x1 = 0, volume.pixels.shape[2] * (volume.spacing.column_mm or USUAL_COLUMN_MM)
        y0 = y1 = (len(volume.pixels) - index) * volume.spacing.slice_mm
    else:
        return {}
    return {"Start": {"Coord": {"X": x0, "Y": y0}}, "End": {"Coord": {"X": x1, "Y": y1}}}


def _date(day: date | None) -> Tree | None:
    return {"Date": {"Year": day.year, "Month": day.month, "Day": day.day}} if day else None


def _append(parent: Element, tag: str, value: object) -> None:
    if isinstance(value, list):
        for item in value:
            _append(parent, tag, item)
    elif isinstance(value, dict):
        element = SubElement(parent, tag)
        for child_tag, child in value.items():
            _append(element, child_tag, child)
    elif value is not None:
        SubElement(parent, tag).text = str(value)
