"""Working the reading station as a grader does."""

import numpy as np
from playwright.sync_api import expect

READ_CANVAS = """(canvas, channel) => Array.from(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
        .filter((_, place) => place % 4 == channel),
    (value) => value.toString(16).padStart(2, "0")).join("")"""


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def ready(page, scan):
    """Waits until this scan is shown and can be decided."""
    expect(page.locator("#identity")).to_contain_text(f"Scan {scan['id']}")
    expect(page.get_by_role("button", name="Abnormal")).to_be_enabled()


def open_scan(page, server, scan):
    page.goto(f"{server.url}scans/{scan['id']}/")
    ready(page, scan)


def point(locator, x, y):
    box = locator.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def drag(page, start, end, button="left"):
    """Between fractions of the image."""
    start, end = (point(page.locator("#main-pane .bscan"), *place) for place in (start, end))
    page.mouse.move(*start)
    page.mouse.down(button=button)
    page.mouse.move(*end, steps=3)
    page.mouse.up(button=button)


def channel(canvas, number=0):
    return np.frombuffer(bytes.fromhex(canvas.evaluate(READ_CANVAS, number)), np.uint8)


def case(page, server, scan):
    return page.request.get(f"{server.url}scans/{scan['id']}/case.json").json()
