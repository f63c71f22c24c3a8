import numpy as np
from numpy.typing import NDArray

from scoring.phantom import grid
from scoring.phantom.findings import Finding, add_finding
from scoring.phantom.fundus import infrared_picture, vessel_tree
from scoring.phantom.layers import healthy_retina
from scoring.phantom.render import ROW, render
from scoring.volume import Eye, Identity, Localizer, Spacing, Volume

DEVICE = "Synthetic phantom"


def generate_eye(seed: int, finding: Finding | None = None, *, slices: int = 25) -> Volume:
    """A 6 mm macular volume. The same arguments always give the same eye."""
    return generate_eye_and_mask(seed, finding, slices=slices)[0]


def generate_eye_and_mask(
    seed: int, finding: Finding | None = None, *, slices: int = 25
) -> tuple[Volume, NDArray[np.bool_]]:
    """The eye, and the pixels that its finding fills."""
    anatomy, disease, noise = np.random.default_rng(seed).spawn(3)
    eye: Eye = "L" if anatomy.random() < 0.5 else "R"
    heights = grid.slice_heights(slices)
    tree = vessel_tree(anatomy)
    picture = infrared_picture(anatomy, tree)
    x, y = np.meshgrid(grid.column_places(), heights)
    vessels = tree[grid.to_fundus(y).astype(int), np.rint(grid.to_fundus(x)).astype(int)]
    retina = healthy_retina(anatomy, x, y)
    pockets = add_finding(disease, retina, finding) if finding else []

    pixels = np.stack(list(render(noise, retina, pockets, vessels)))
    mask = np.zeros(pixels.shape, bool)
    for pocket in pockets:
        index, column = np.nonzero(pocket.bottom - pocket.top >= 1)
        inside = (pocket.top[index, column] <= ROW) & (pocket.bottom[index, column] > ROW)
        mask[index, :, column] |= inside.T
    if eye == "L":
        pixels, mask, picture = (np.flip(image, -1).copy() for image in (pixels, mask, picture))

    left, right = (float(grid.to_fundus(side * grid.WIDTH_MM / 2)) for side in (-1, 1))
    slice_mm = round(grid.WIDTH_MM / (slices - 1), 6) if slices > 1 else None
    volume = Volume(
        pixels,
        spacing=Spacing(grid.ROW_MM, grid.COLUMN_MM, slice_mm),
        identity=Identity(f"SYNTHETIC-{seed:04d}", f"Synthetic eye {seed}"),
        eye=eye,
        device=DEVICE,
        localizer=Localizer(
            picture, tuple((left, row, right, row) for row in grid.to_fundus(heights).tolist())
        ),
    )
    return volume, mask
