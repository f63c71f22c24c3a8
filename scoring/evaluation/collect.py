"""Score each labelled scan, keeping its figures and dropping its pixels."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from scoring.assessment import Assessment, Band
from scoring.batch import assess_or_refuse
from scoring.errors import InputError
from scoring.evaluation.masks import HeatFit, MaskFolder, confusion, heat_fit
from scoring.examination import Examination
from scoring.labelled import Example, Source, is_normal
from scoring.readers import Refusal
from scoring.volume import Pixels

if TYPE_CHECKING:
    from scoring.scorer import Scorer

WORST_SHOWN = 8


@dataclass(frozen=True)
class Scored:
    name: str
    label: str
    patient: int
    assessment: Assessment
    """Without its maps and examination."""
    band_by_score: Band
    """What the band would be if findings did not raise it."""
    examined: dict[str, Any]
    """The examination's figures, and the device's."""
    lesion_areas: tuple[int, ...] | None = None
    """Pixels in each slice, if the scan has a mask."""
    heat_fits: tuple[HeatFit | None, ...] = ()
    confusion: NDArray[np.intp] | None = None

    @property
    def normal(self) -> bool:
        return is_normal(self.label)

    @property
    def wrongness(self) -> float:
        return self.assessment.score if self.normal else -self.assessment.score


@dataclass(frozen=True, eq=False)
class Pictured:
    """A scan with its worst slice and that slice's map."""

    scan: Scored
    pixels: Pixels
    heatmap: NDArray[np.float16]


@dataclass
class Collection:
    scorer: "Scorer"
    masks: MaskFolder | None = None
    scans: list[Scored] = field(default_factory=list)
    refused: list[tuple[str, Refusal]] = field(default_factory=list)
    """Each with its class."""
    refused_masks: list[Refusal] = field(default_factory=list)
    highest_normal: list[Pictured] = field(default_factory=list)
    lowest_diseased: list[Pictured] = field(default_factory=list)
    _patients: dict[str, int] = field(default_factory=dict)

    def add(self, source: Source, found: Example | Refusal) -> None:
        if isinstance(found, Refusal):
            self.refused.append((source.label, found))
            return
        assessment = assess_or_refuse(self.scorer, found.name, found.volume, maps=True)
        if isinstance(assessment, Refusal):
            self.refused.append((source.label, assessment))
            return
        assert assessment.maps is not None
        assert assessment.examination
        patient = self._patients.setdefault(found.patient, len(self._patients))
        thresholds = self.scorer.manifest.thresholds_for(len(assessment.slice_scores))
        scan = Scored(
            found.name,
            source.label,
            patient,
            replace(assessment, maps=None, examination=None),
            thresholds.band(assessment.score, gradable=not assessment.reason),
            _figures(assessment.examination) | {"device_thickness": found.volume.device_thickness},
        )
        scan = self._with_lesions(scan, assessment.maps, assessment.examination.labels)
        self.scans.append(scan)

        index = assessment.worst_slice
        worst = self.highest_normal if scan.normal else self.lowest_diseased
        worst.append(
            Pictured(scan, found.volume.pixels[index].copy(), assessment.maps[index].copy())
        )
        worst.sort(key=lambda pictured: -pictured.scan.wrongness)
        del worst[WORST_SHOWN:]

    def _with_lesions(self, scan: Scored, maps: NDArray[np.float16], labels: Pixels) -> Scored:
        try:
            mask = self.masks.find(scan.name, maps.shape) if self.masks else None
            if mask is not None and scan.normal and mask.any():
                raise InputError("The mask marks a lesion in a scan that is labelled normal.")
        except InputError as error:
            self.refused_masks.append(Refusal(scan.name, str(error)))
            return scan
        if mask is None:
            return scan
        visible_from, lesion = self.scorer.manifest.map_scale[0], mask != 0
        return replace(
            scan,
            lesion_areas=tuple(lesion.sum(axis=(1, 2)).tolist()),
            heat_fits=tuple(
                heat_fit(*pair, visible_from) for pair in zip(maps, lesion, strict=True)
            ),
            confusion=confusion(mask, labels),
        )


def _figures(examination: Examination) -> dict[str, Any]:
    names = ("findings", "suspected", "urgency", "urgent", "fovea", "thickness", "volumes_nl")
    return {name: getattr(examination, name) for name in names}
