"""The one vocabulary of findings, shared by the model, readers' marks and forms."""

from enum import IntEnum, StrEnum


class Finding(StrEnum):
    INTRARETINAL_FLUID = "intraretinal_fluid"
    SUBRETINAL_FLUID = "subretinal_fluid"
    SUBRETINAL_MATERIAL = "subretinal_material"
    PIGMENT_EPITHELIAL_DETACHMENT = "pigment_epithelial_detachment"
    DRUSEN = "drusen"
    ATROPHY = "atrophy"
    EPIRETINAL_MEMBRANE = "epiretinal_membrane"
    MACULAR_HOLE = "macular_hole"
    VITREOMACULAR_TRACTION = "vitreomacular_traction"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()


class Outline(IntEnum):
    """The values of a label map. Nothing is outlined where it is 0."""

    INTRARETINAL_FLUID = 1
    SUBRETINAL_FLUID = 2
    UNDER_EPITHELIUM = 3
    SUBRETINAL_MATERIAL = 4

    @property
    def label(self) -> str:
        under = self is Outline.UNDER_EPITHELIUM
        return "Under the pigment epithelium" if under else OUTLINE_FINDINGS[self].label


OUTLINE_FINDINGS = {
    Outline.INTRARETINAL_FLUID: Finding.INTRARETINAL_FLUID,
    Outline.SUBRETINAL_FLUID: Finding.SUBRETINAL_FLUID,
    Outline.UNDER_EPITHELIUM: Finding.PIGMENT_EPITHELIAL_DETACHMENT,
    Outline.SUBRETINAL_MATERIAL: Finding.SUBRETINAL_MATERIAL,
}
"""Drusen lie under the epithelium too. Their size tells them from a detachment."""

SIGHT_THREATENING = (Finding.INTRARETINAL_FLUID, Finding.SUBRETINAL_FLUID, Finding.MACULAR_HOLE)
"""An eye is at least as urgent as any of these is likely."""
