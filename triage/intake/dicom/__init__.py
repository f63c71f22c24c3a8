"""The DICOM receiver."""
