"""Generated multi-page TIFF, NIfTI and MetaImage files."""

import io
import zlib

import nibabel
import numpy as np
from PIL import Image

STEPS = (0.0125, 0.0039, 0.125)
"""Between columns, rows and slices: the fastest axis first, as both formats list them."""
MET_TYPES = {"u1": "UCHAR", "u2": "USHORT", "i2": "SHORT", "f4": "FLOAT"}


def tiff(pixels, **options):
    first, *rest = map(Image.fromarray, pixels)
    file = io.BytesIO()
    first.save(file, "TIFF", save_all=True, append_images=rest, **options)
    return file.getvalue()


def nifti(pixels, steps=STEPS, *, kind=nibabel.Nifti1Image, units="mm", stored_as=None, order="<"):
    header = kind.header_class(endianness=order)
    image = kind(pixels.T, np.diag([*steps, 1]), header, dtype=stored_as or pixels.dtype)
    image.header.set_xyzt_units(units)
    return image.to_bytes()


def metaimage(pixels, steps=STEPS, *, data_file="oct.raw", compressed=False, **fields):
    """The header as oct.mhd, with its data unless that is LOCAL."""
    fields = {
        "ObjectType": "Image",
        "NDims": pixels.ndim,
        "BinaryDataByteOrderMSB": pixels.dtype.byteorder == ">",
        "CompressedData": compressed,
        "ElementSpacing": " ".join(map(str, steps)),
        "DimSize": " ".join(map(str, pixels.shape[::-1])),
        "ElementType": f"MET_{MET_TYPES[pixels.dtype.str[1:]]}",
        **fields,
        "ElementDataFile": data_file,
    }
    header = "".join(f"{key} = {value}\r\n" for key, value in fields.items()).encode()
    data = zlib.compress(pixels.tobytes(), 1) if compressed else pixels.tobytes()
    if data_file == "LOCAL":
        return {"oct.mha": header + data}
    return {"oct.mhd": header, "oct.raw": data}
