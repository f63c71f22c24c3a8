"""Looking at an eye, and comparing it."""

import io
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from scoring.phantom import Finding
from tests.browser.checks import assert_accessible
from tests.browser.station import case, channel, drag, open_scan, point, press
from tests.support.factories import eye, zipped


def test_slices_proportions_and_maps(page, server):
    volume, png = eye(2, Finding("cysts"), slices=25), io.BytesIO()
    Image.fromarray(eye(1).pixels[2]).save(png, "PNG")
    server.upload(zipped(volume, extra={"alone/one.png": png.getvalue()}))
    single, scan = sorted(server.ranked(2), key=lambda scan: scan["slices"])
    open_scan(page, server, scan)
    data, (_, rows, columns) = case(page, server, scan), volume.pixels.shape
    image, position = page.locator("#main-pane .bscan"), page.locator("#main-pane .position")
    worst = volume.pixels[data["start"]].ravel()
    assert np.array_equal(channel(image), worst)
    expect(page.locator("#profile .point")).to_have_count(25)
    expect(page.locator("#face-note")).to_be_empty()
    press(page, "i")
    expect(page.locator("#face-heat")).to_be_visible()
    assert channel(page.locator("#face-heat"), 3).any()
    assert_accessible(page)

    press(page, "]")
    assert channel(image).mean() > worst.mean() + 3
    drag(page, (0.3, 0.5), (0.7, 0.5), "right")
    assert channel(image).std() > worst.std()
    press(page, "0")
    assert np.array_equal(channel(image), worst)

    width_mm, depth_mm = columns * volume.spacing.column_mm, rows * volume.spacing.row_mm
    for key, stretch in [("p", 1), ("z", 1), ("p", 2)]:
        press(page, key)
        box, bar = image.bounding_box(), page.locator("#main-pane .across")
        assert box["width"] / box["height"] == pytest.approx(width_mm / depth_mm / stretch, 0.01)
        number, unit = bar.inner_text().split()
        shown_mm = bar.bounding_box()["width"] / box["width"] * width_mm
        assert shown_mm == pytest.approx(float(number) / {"mm": 1, "µm": 1000}[unit], 0.01)
    drag(page, (0.5, 0.5), (0.4, 0.5))
    assert image.bounding_box()["x"] == pytest.approx(box["x"] - box["width"] / 10, abs=2)

    requests = []
    page.on("request", lambda request: "/scans/" in request.url and requests.append(request))
    press(page, "Home")
    page.mouse.wheel(0, 100)
    expect(position).to_have_text("2 / 25")
    assert np.array_equal(channel(image), volume.pixels[1].ravel())
    press(page, "End", "s")
    expect(position).to_have_text(f"{data['suspicious'][0] + 1} / 25")
    page.mouse.click(*point(page.locator("#profile-track"), 19.5 / 25, 0.5))
    expect(position).to_have_text("20 / 25")
    line = page.locator("#face .current").bounding_box()
    press(page, "Home")
    page.mouse.click(line["x"] + line["width"] / 2, line["y"] + line["height"] / 2)
    expect(position).to_have_text("20 / 25")
    assert [request for request in requests if f"/scans/{scan['id']}/" in request.url] == []

    press(page, "?", "a")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Next suspicious slice")
    assert_accessible(page)
    assert server.api(f"scans/{scan['id']}/")["is_open"]

    open_scan(page, server, single)
    expect(page.locator("#main-pane .scale span")).to_contain_text(["px", "px"])
    assert_accessible(page)


def test_the_fellow_eye_and_an_earlier_visit_scroll_along(page, server):
    today = eye(2, Finding("cysts"), slices=9, eye="R", acquired_at=datetime(2026, 5, 1, 9))
    same = {"identity": today.identity, "acquired_at": today.acquired_at}
    fellow = eye(1, slices=9, eye="L", spacing=today.spacing, **same)
    sparse = replace(today.spacing, slice_mm=today.spacing.slice_mm * 2)
    earlier = replace(eye(3, eye="R", spacing=sparse, **same), acquired_at=datetime(2025, 2, 3, 9))
    server.upload(zipped(today, fellow, earlier))
    open_scan(page, server, server.ranked(3)[0])
    side = page.locator("#side-pane")
    for caption, volume, index in [("Left eye, 1 May 2026", fellow, 2), ("3 Feb 2025", earlier, 1)]:
        press(page, "c")
        expect(side).to_contain_text(caption)
        press(page, "Home", "ArrowDown", "ArrowDown")
        expect(side.locator(".position")).to_have_text(f"{index + 1} / {len(volume.pixels)}")
        expect(side.locator(".note")).not_to_have_text("Loading…")
        assert np.array_equal(channel(side.locator(".bscan")), volume.pixels[index].ravel())
    assert_accessible(page)
    press(page, "c")
    expect(side).to_be_hidden()

    page.get_by_role("link", name=today.identity.patient_id).click()
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    expect(page.locator("tbody tr")).to_have_count(3)
    assert_accessible(page)
