"""Every lossless form of one eye: a function from its pixels and spacing to its files."""

import gzip

import numpy as np
from pydicom import uid

from tests.scoring.readers import dicom_files as dicom
from tests.scoring.readers.build import image_bytes
from tests.scoring.readers.device_files import SPACING, e2e, e2e_patient, e2e_series, fda, fds, vol
from tests.scoring.readers.research_files import metaimage, nifti, tiff


def _shared(spacing):
    return {
        "SharedFunctionalGroupsSequence": [
            dicom.item(PixelMeasuresSequence=dicom.measures(*spacing))
        ]
    }


def _dicom(convert=lambda pixels: pixels, **tags):
    return lambda pixels, spacing=SPACING: {
        "scan": dicom.encoded(dicom.tomography(convert(pixels), **_shared(spacing), **tags))
    }


def _steps(spacing):
    return spacing[1], spacing[0], spacing[2]


def _e2e(pixels, spacing=SPACING):
    return {"scan": e2e(e2e_patient(), e2e_series(pixels, row_mm=spacing[0]), in_directory=512)}


FORMS = {
    "DICOM": _dicom(),
    "DICOM, a file a slice": lambda pixels, spacing=SPACING: dicom.named(
        dicom.slice_by_slice(pixels, **_shared(spacing))[::-1]
    ),
    "DICOM, implicit": _dicom(syntax=uid.ImplicitVRLittleEndian),
    "DICOM, 12 bits": _dicom(lambda pixels: pixels.astype(np.uint16) << 4, BitsStored=12),
    "DICOM, MONOCHROME1": _dicom(np.invert, PhotometricInterpretation="MONOCHROME1"),
    "DICOM, RLE": _dicom(syntax=uid.RLELossless),
    "DICOM, lossless JPEG": _dicom(syntax=uid.JPEGLosslessSV1),
    "DICOM, JPEG-LS": _dicom(syntax=uid.JPEGLSLossless),
    "DICOM, JPEG 2000": _dicom(syntax=uid.JPEG2000Lossless),
    ".vol": lambda pixels, spacing=SPACING: {"scan": vol(pixels, spacing=spacing)},
    "E2E": _e2e,
    ".fda": lambda pixels, spacing=SPACING: {"scan": fda(pixels, spacing=spacing)},
    ".fds": lambda pixels, spacing=SPACING: {"scan": fds(pixels, spacing=spacing)},
    "TIFF pages": lambda pixels, spacing=None: {"scan": tiff(pixels)},
    "TIFF pages, LZW": lambda pixels, spacing=None: {"scan": tiff(pixels, compression="tiff_lzw")},
    "PNG stack": lambda pixels, spacing=None: {
        f"{index}.png": image_bytes(each, shape=each.shape, compress_level=1)
        for index, each in enumerate(pixels)
    },
    "NIfTI": lambda pixels, spacing=SPACING: {"scan": nifti(pixels, _steps(spacing))},
    "NIfTI, gzip": lambda pixels, spacing=SPACING: {
        "scan": gzip.compress(nifti(pixels, _steps(spacing)), 1, mtime=0)
    },
    "MetaImage": lambda pixels, spacing=SPACING: metaimage(pixels, _steps(spacing)),
    "MetaImage, compressed": lambda pixels, spacing=SPACING: metaimage(
        pixels, _steps(spacing), data_file="LOCAL", compressed=True
    ),
}
WITHOUT_SPACING = ("TIFF pages", "TIFF pages, LZW", "PNG stack")
WITH_SPACING = [form for form in FORMS if form not in (*WITHOUT_SPACING, "E2E")]
