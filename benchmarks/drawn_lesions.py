"""Draws lesions on the normal B-scans that `fit` holds out, and saves them with their masks:

python -m benchmarks.drawn_lesions FOLDER OUT [KIND ...]
oct-triage evaluate OUT/scans --masks OUT/masks
"""

import sys
from pathlib import Path

import torch
from PIL import Image

from benchmarks.unseen_lesions import split_normals
from scoring.training.synthesis.batches import draw_batch

FLUID = ("cysts", "subretinal", "detachment")
EACH = 100


def save(images, folder):
    folder.mkdir(parents=True)
    for number, image in enumerate((images.clamp(0, 1) * 255).byte().cpu().numpy()):
        Image.fromarray(image).save(folder / f"{number}.png")


def main():
    folder, out, *kinds = sys.argv[1:]
    _, held_out = split_normals(Path(folder))
    torch.manual_seed(0)
    save(draw_batch(held_out, EACH).image, Path(out, "scans", "NORMAL"))
    for kind in kinds or FLUID:
        canvas = draw_batch(held_out, EACH, kinds=[kind], diseased=1)
        masks = canvas.lesion > 0.5
        drawn = masks.flatten(1).any(1)
        save(canvas.image[drawn], Path(out, "scans", kind))
        save(masks[drawn].float(), Path(out, "masks", kind))


if __name__ == "__main__":
    main()
