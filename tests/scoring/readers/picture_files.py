"""Drawn B-scans and fundus views, and the pictures that viewers make of them."""

import io
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

SIDE = 496
LAYERS = ((-75, -66, 170), (-66, -35, 105), (-35, -14, 60), (-14, 0, 215), (0, 45, 85))
RAINBOW = ((0, 0, 0), (0, 0, 200), (0, 220, 0), (255, 255, 0), (255, 0, 0), (255, 255, 255))


@cache
def bscan(seed=0, columns=512, depth=280):
    rows = np.arange(SIDE)[:, None] - depth - 25 * np.linspace(-1, 1, columns) ** 2
    levels = np.full(rows.shape, 24.0)
    for start, stop, level in LAYERS:
        levels[(rows >= start) & (rows < stop)] = level
    speckle = np.random.default_rng(seed).uniform(-14, 14, rows.shape)
    return Image.fromarray((levels + speckle).astype(np.uint8))


@cache
def fundus(seed=0):
    random = np.random.default_rng(seed)
    image = Image.new("L", (768, 768), 135)
    draw = ImageDraw.Draw(image)
    for _ in range(40):
        angles = random.uniform(0, 2 * np.pi) + random.normal(0, 0.2, 25).cumsum()
        path = random.uniform(0, 768, 2) + 16 * np.c_[np.cos(angles), np.sin(angles)].cumsum(0)
        draw.line(path.ravel().tolist(), 85, int(random.integers(3, 9)))
    return image.filter(ImageFilter.GaussianBlur(1.5))


def colour_fundus():
    return ImageOps.colorize(fundus(), "black", (255, 200, 90), (190, 80, 30))


def false_colour(image):
    stops = np.linspace(0, 255, len(RAINBOW))
    channels = [np.interp(image, stops, channel) for channel in np.transpose(RAINBOW)]
    return Image.fromarray(np.stack(channels, -1).astype(np.uint8))


def with_scale_bar(image):
    image = image.copy()
    draw = ImageDraw.Draw(image)
    draw.line((12, 430, 12, 484, 30, 484), "white", 2)
    draw.text((18, 468), "200 um", "white")
    return image


def line_row(index, side=SIDE):
    return round(side * (0.8 - 0.05 * index))


def beside_fundus(image, index=0, *, side=SIDE, footer=100, view=None):
    picture = Image.new("RGB", (side + image.width, side + footer))
    picture.paste((view or fundus()).resize((side, side)))
    picture.paste(image, (side, 0))
    draw = ImageDraw.Draw(picture)
    for line in range(13):
        row = line_row(line, side)
        draw.line((80, row, side - 80, row), (0, 255 if line == index else 110, 0))
    draw.text((8, 8), f"{index + 1} / 13", (0, 255, 0))
    draw.text((8, side + 30), "IR 30 + OCT 20 ART (9)", "white")
    return picture


def saved(image, form="PNG", **options):
    file = io.BytesIO()
    # Pillow leaves its encoder's settings on an image, and these images are shared.
    options["append_images"] = [each.copy() for each in options.get("append_images", ())]
    image.copy().save(file, form, **({"compress_level": 1} if form == "PNG" else {}), **options)
    return file.getvalue()
