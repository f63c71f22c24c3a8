"""One eye, one acquisition, as every reader delivers it."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Eye = Literal["R", "L"]
Pixels = NDArray[np.uint8]

ZONES = ("C0", "N1", "N2", "S1", "S2", "T1", "T2", "I1", "I2")
"""Of the ETDRS grid: centre, nasal, superior, temporal and inferior, with the ring's number."""
UNCOUNTED = "Nothing in the files says how many slices there should be. Check the count."
USUAL_ROW_MM = 0.00387
"""Of a Spectralis scan, and of the scale that models are fitted on."""


@dataclass(frozen=True)
class Spacing:
    """Millimetres between rows, columns and slices; None where the file does not say."""

    row_mm: float | None = None
    column_mm: float | None = None
    slice_mm: float | None = None


@dataclass(frozen=True)
class Identity:
    """What the file says of the patient. Nothing here is guessed."""

    patient_id: str | None = None
    name: str | None = None
    birth_date: date | None = None


@dataclass(frozen=True, eq=False)
class Localizer:
    """The fundus image, and each slice's line on it as (x0, y0, x1, y1) in its pixels."""

    pixels: Pixels
    slice_lines: tuple[tuple[float, float, float, float], ...] = ()


@dataclass(frozen=True, eq=False)
class Volume:
    pixels: Pixels
    """Slices x rows x columns in anatomical order, with the vitreous at the top."""
    spacing: Spacing = field(default_factory=Spacing)
    identity: Identity = field(default_factory=Identity)
    eye: Eye | None = None
    acquired_at: datetime | None = None
    """The device's wall-clock time, without a zone."""
    device: str | None = None
    localizer: Localizer | None = None
    non_macular: bool = False
    """The file says that this is not a scan of the macula, such as a circle around the disc."""
    uncounted: bool = False
    """Slices may be missing: nothing confirms their count."""
    discontinuous: bool = False
    """Its slices came as loose images, and do not all look like one retina."""
    study_uid: str | None = None
    series_uid: str | None = None
    """DICOM's identifiers, where the file has them. Several scans may share one series."""
    device_thickness: dict[str, float | None] | None = None
    """The device's own micrometres by ETDRS zone. Its grid need not be centred on the fovea."""
