"""Generated DICOM objects. `tomography` gives a data set; `encoded` gives its file's bytes."""

import io

import imagecodecs
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from tests.scoring.readers.build import indexed

ENCODERS = {
    uid.JPEGBaseline8Bit: lambda frame, bits: imagecodecs.jpeg8_encode(frame, 100),
    uid.JPEGExtended12Bit: lambda frame, bits: imagecodecs.jpeg8_encode(
        frame, 100, bitspersample=bits
    ),
    uid.JPEGLosslessSV1: lambda frame, bits: imagecodecs.jpeg8_encode(
        frame, lossless=True, predictor=1, bitspersample=bits
    ),
    uid.JPEGLSLossless: lambda frame, bits: imagecodecs.jpegls_encode(frame),
    uid.JPEG2000Lossless: lambda frame, bits: imagecodecs.jpeg2k_encode(
        frame, codecformat="J2K", reversible=True, bitspersample=bits
    ),
}


def item(**values):
    """A data set. A value of None leaves its element out."""
    dataset = Dataset()
    for keyword, value in values.items():
        if value is not None:
            setattr(dataset, keyword, value)
    return dataset


def instance(sop_class, **tags):
    """Any object of patient 007's right eye, with new UIDs unless they are given."""
    defaults = {
        "SpecificCharacterSet": "ISO_IR 192",
        "SOPClassUID": sop_class,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "PatientID": "007",
        "PatientName": "Doe^Jo",
        "PatientBirthDate": "19500304",
        "AcquisitionDateTime": "20240304090507",
        "ImageLaterality": "R",
        "Manufacturer": "Generated",
    }
    dataset = item(**defaults | tags)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.file_meta.MediaStorageSOPClassUID = sop_class
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    return dataset


def image(sop_class, pixels, syntax=uid.ExplicitVRLittleEndian, **tags):
    bits = tags.get("BitsStored", pixels.itemsize * 8)
    layout = {
        "NumberOfFrames": len(pixels),
        "Rows": pixels.shape[1],
        "Columns": pixels.shape[2],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": pixels.itemsize * 8,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": 0,
    }
    dataset = instance(sop_class, **layout | tags)
    if syntax in ENCODERS:
        frames = [bytes(ENCODERS[syntax](frame, bits)) for frame in pixels]
        dataset.add_new("PixelData", "OB", encapsulate(frames))
        dataset["PixelData"].is_undefined_length = True
    else:
        dataset.add_new("PixelData", "OB" if pixels.itemsize == 1 else "OW", pixels.tobytes())
    if syntax == uid.RLELossless:
        dataset.compress(syntax, generate_instance_uid=False)
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def measures(row_mm=0.0039, column_mm=0.0125, slice_mm=0.125):
    return [item(PixelSpacing=[row_mm, column_mm], SpacingBetweenSlices=slice_mm)]


def tomography(pixels=None, *, numbers=None, localizer=None, frame=lambda number: {}, **tags):
    """A multi-frame scan, by default of three slices filled with their numbers 1, 2 and 3.

    `numbers` are the frames' places in the stack, `frame` gives more functional groups for each,
    and the other keywords are DICOM's own, or `syntax`.
    """
    pixels = indexed(numbers or (1, 2, 3)) if pixels is None else pixels

    def groups(number):
        found = {"FrameContentSequence": [item(StackID="1", InStackPositionNumber=number)]}
        if localizer:
            location = item(
                ReferencedSOPInstanceUID=localizer.SOPInstanceUID,
                ReferenceCoordinates=[19.0 - number, 2.0, 19.0 - number, 18.0],
                OphthalmicImageOrientation="LINEAR",
            )
            found["OphthalmicFrameLocationSequence"] = [location]
        return item(**found | frame(number))

    defaults = {
        "Modality": "OPT",
        "ImageType": ["ORIGINAL", "PRIMARY"],
        "InstanceNumber": 1,
        "AcquisitionNumber": 1,
        # The standard fixes these three in every object of the class.
        "ConcatenationFrameOffsetNumber": 0,
        "InConcatenationNumber": 1,
        "InConcatenationTotalNumber": 1,
        "SharedFunctionalGroupsSequence": [item(PixelMeasuresSequence=measures())],
        "PerFrameFunctionalGroupsSequence": [*map(groups, numbers or range(1, len(pixels) + 1))],
    }
    return image(uid.OphthalmicTomographyImageStorage, pixels, **defaults | tags)


def slice_by_slice(pixels=None, *, numbers=None, **tags):
    """One series, as a data set for each slice."""
    pixels = indexed(numbers or (1, 2, 3)) if pixels is None else pixels
    series = {"StudyInstanceUID": uid.generate_uid(), "SeriesInstanceUID": uid.generate_uid()}
    return [
        tomography(each[None], numbers=[number], **series | {"InstanceNumber": number} | tags)
        for each, number in zip(pixels, numbers or range(1, len(pixels) + 1), strict=True)
    ]


def in_parts(pixels, size, *, restart=False, placed=True, **tags):
    """One square volume as several multi-frame instances, which may each count afresh."""
    step_mm = 0.0125 * pixels.shape[2] / len(pixels)
    common = {
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "SharedFunctionalGroupsSequence": [
            item(PixelMeasuresSequence=measures(slice_mm=round(step_mm, 6)))
        ],
    }

    def part(start):
        some, before = pixels[start : start + size], 0 if restart else start

        def plane(number):
            depth_mm = round(-step_mm * (start + number - before), 6)
            position = [item(ImagePositionPatient=[0, 0, depth_mm])]
            return {"PlanePositionSequence": position if placed else None}

        numbers = range(before + 1, before + len(some) + 1)
        own = common | {"InstanceNumber": start // size + 1} | tags
        return tomography(some, numbers=numbers, frame=plane, **own)

    return [*map(part, range(0, len(pixels), size))]


def capture(picture, sop_class=uid.SecondaryCaptureImageStorage, **tags):
    """One grey or RGB picture."""
    if picture.ndim == 3:
        tags |= {"SamplesPerPixel": 3, "PhotometricInterpretation": "RGB", "PlanarConfiguration": 0}
    return image(sop_class, picture[None], **{"Modality": "OT"} | tags)


def photograph(pixels=None, **tags):
    pixels = np.full((20, 20), 99, np.uint8) if pixels is None else pixels
    return image(uid.OphthalmicPhotography8BitImageStorage, pixels[None], Modality="OP", **tags)


def report(**tags):
    return instance(uid.EncapsulatedPDFStorage, EncapsulatedDocument=b"%PDF-1.7", **tags)


def encoded(dataset):
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def named(datasets, pattern="{}.dcm"):
    """Files for `build.write` or `build.zipped`."""
    return {pattern.format(index): encoded(each) for index, each in enumerate(datasets, 1)}
