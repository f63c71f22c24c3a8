import pytest

from scoring.readers.metadata import names_other_than_macula

ELSEWHERE = (
    "Optic Disc Cube 200x200; 3D Disc; HD Angio Disc; OpticDisc_200; ONH-RC; ONH Angiography;"
    " RNFL; pRNFL; Circle; OCT Circ. Scan; Peripapillary; Papille; BMO-MRW; Optic nerve head;"
    " HD Cornea; Pachymetry Wide; HD Angle; Wide Angle-to-Angle; Anterior Chamber; AS-OCT"
)
MACULAR = (
    "Macular Cube 512x128; 3D Macula(V); 3D Wide; Volume IR; PPole; Posterior Pole; GCC; Retina;"
    " HD 5 Line Raster; Radial; Cross Line; Angiography 6x6 mm; Wide-angle volume; Rectangle;"
    " Macula + Disc; Mac_Disc 12x9; Disc-Fovea; Disciform scar; Discovery; Microcirculation;"
    " Inflammation; Unflattened"
)


@pytest.mark.parametrize(
    ("names", "expected"), [(ELSEWHERE, True), (MACULAR, False)], ids=["no", "yes"]
)
def test_protocol_names(names, expected):
    assert [name for name in names.split(";") if names_other_than_macula(name) != expected] == []
