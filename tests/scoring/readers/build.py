"""Small inputs in which every slice is filled with its own index."""

import io
import zipfile

import numpy as np
from PIL import Image

from scoring.readers import Refusal, Series, read

ROWS, COLUMNS = 12, 16


def image_bytes(value, form="PNG", shape=(ROWS, COLUMNS), dtype=np.uint8, mode=None, **options):
    image = Image.fromarray(np.full(shape, value, dtype))
    file = io.BytesIO()
    (image.convert(mode) if mode else image).save(file, form, **options)
    return file.getvalue()


def indexed(numbers=(1, 2, 3)):
    return np.array([np.full((ROWS, COLUMNS), number, np.uint8) for number in numbers])


def stack(count, pattern="{}.png"):
    return {pattern.format(index): image_bytes(index) for index in range(1, count + 1)}


def numbered_images(pixels, first=1, folder=""):
    files = {}
    for number, one in enumerate(pixels, first):
        Image.fromarray(one).save(file := io.BytesIO(), "PNG", compress_level=1)
        files[f"{folder}IMG_{number:04}.png"] = file.getvalue()
    return files


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


def point(tag, x, y):
    return f"<{tag}><Coord><X>{x}</X><Y>{y}</Y></Coord></{tag}>"


def raster(number):
    return point("Start", 1, 7 - number / 8) + point("End", 7, 7 - number / 8)


def image_name(number, key=0):
    """Hexadecimal, and sorting against the order of the slices."""
    return f"{0xFFFF - 0x100 * key - number:X}.tif"


def series(numbers=(1, 2, 3), *, eye="R", key=0, place=raster, declared=None, localizer=True):
    """A series' XML and its image files. Slice n is filled with 50 * key + n."""
    images, files = "", {}
    for number in [0] * localizer + list(numbers):
        name, shape = image_name(number, key), (ROWS, COLUMNS) if number else (20, 20)
        files[name] = image_bytes(
            50 * key + number, "TIFF", shape, mode="RGB", compression="tiff_lzw"
        )
        images += (
            f"<Image><ID>{number}</ID><ImageNumber>{number}</ImageNumber>"
            + (f"<Laterality>{eye}</Laterality>" if eye else "")
            + "<AcquisitionTime><Time><Hour>9</Hour><Minute>5</Minute><Second>7.5</Second></Time>"
            f"</AcquisitionTime><ImageType><Type>{'OCT' if number else 'LOCALIZER'}</Type>"
            f"</ImageType><OphthalmicAcquisitionContext><Width>{shape[1]}</Width>"
            f"<Height>{shape[0]}</Height><ScaleX>0.0125</ScaleX>"
            f"<ScaleY>{0.0039 if number else 0.0125}</ScaleY>{place(number) if number else ''}"
            "</OphthalmicAcquisitionContext>"
            f"<ImageData><ExamURL>file:///C:\\My Export\\{name}</ExamURL></ImageData></Image>"
        )
    return (
        "<Series><Type>Volume</Type><GeneralEquipment><Manufacturer>Heidelberg</Manufacturer>"
        "<ManufacturerModelName>Spectralis</ManufacturerModelName></GeneralEquipment>"
        f"<NumImages>{declared or len(files)}</NumImages>{images}</Series>"
    ), files


def patient(*all_series, patient_id="007", name="Doe"):
    day = "<Date><Year>{}</Year><Month>3</Month><Day>4</Day></Date>".format
    return (
        "<Patient><ID>5</ID>"
        + (f"<PatientID>{patient_id}</PatientID>" if patient_id else "")
        + f"<LastName>{name}</LastName><FirstNames>Jo</FirstNames>"
        f"<Birthdate>{day(1950)}</Birthdate><Study><StudyDate>{day(2024)}</StudyDate>"
        + "".join(xml for xml, _ in all_series)
        + "</Study></Patient>"
    ), {name: content for _, files in all_series for name, content in files.items()}


def export(*patients, prologue="", encoding="utf-8"):
    patients = patients or [patient(series())]
    xml = f"{prologue}<HEDX><BODY>{''.join(xml for xml, _ in patients)}</BODY></HEDX>"
    images = {name: content for _, files in patients for name, content in files.items()}
    return {"export.xml": xml.encode(encoding), **images}


def edited(files, old, new, count=-1):
    assert old.encode() in files["export.xml"]
    return files | {"export.xml": files["export.xml"].replace(old.encode(), new.encode(), count)}


def with_grid(files, diameters=("1.00", "3.00", "6.00"), **millimetres):
    grid = "".join(f"<Diameter{n}>{mm}</Diameter{n}>" for n, mm in enumerate(diameters, 1))
    for name, mm in millimetres.items():
        grid += f"<Zone><Name>{name}</Name><AvgThickness>{mm}</AvgThickness></Zone>"
    return edited(files, "<NumImages>", f"<ThicknessGrid>{grid}</ThicknessGrid><NumImages>")


def values(volume):
    return volume.pixels[:, 0, 0].tolist()


def only_volume(path, **options):
    [result] = read(path, **options)
    assert isinstance(result, Series), result
    return result.volume


def only_error(path, **options):
    [result] = read(path, **options)
    assert isinstance(result, Refusal), result
    return result.error


def outcomes(path, **options):
    """Each result's slice values or message, by name."""
    return {each.name: _outcome(each) for each in read(path, **options)}


def _outcome(result):
    if isinstance(result, Series):
        return values(result.volume)
    return result.error if isinstance(result, Refusal) else f"Skipped: {result.reason}"
