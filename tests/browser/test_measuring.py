"""Lines, the grid and the calliper, and a grader's edits."""

import pytest
from playwright.sync_api import expect

from tests.browser.checks import assert_accessible
from tests.browser.station import channel, drag, open_scan, press
from tests.support.factories import eye, zipped


def test_measuring_and_moving_a_line_and_the_fovea(page, server):
    volume = eye(1, slices=25)
    server.upload(zipped(volume))
    (scan,) = server.ranked(1)
    open_scan(page, server, scan)
    route, (_, rows, columns) = f"scans/{scan['id']}/edits/", volume.pixels.shape
    model = server.api(route)
    pane, panel = page.locator("#main-pane"), page.locator("#measurements")
    index, column = model["fovea"]
    central, figures = panel.locator("strong"), page.locator("#face .grid text")
    expect(figures).to_have_count(9)
    before = central.inner_text()
    assert float(before) == pytest.approx(model["thickness"]["C0"], abs=0.5)
    assert channel(page.locator("#face-thickness"), 3).any()
    press(page, "Home", "j")
    expect(pane.locator(".position")).to_have_text(f"{index + 1} / 25")
    for key, overlay in {"l": pane.locator(".line-0"), "g": figures.first}.items():
        press(page, key)
        expect(overlay).to_be_hidden()
        press(page, key)
        expect(overlay).to_be_visible()

    press(page, "k")
    drag(page, (0.5, 0.25), (0.5, 0.75))
    number, unit = pane.locator(".lengths").inner_text().split()
    assert (int(number), unit) == (pytest.approx(500 * rows * volume.spacing.row_mm, 0.01), "µm")

    press(page, "y")
    drag(page, (column / columns - 0.1, 0.05), (column / columns + 0.1, 0.05))
    expect(panel).to_contain_text("Edited by admin")
    assert int(central.inner_text()) > int(before) + 20
    assert server.api(route)["lines"][str(index)][0][column] == pytest.approx(0.05 * rows, abs=2)
    assert_accessible(page)
    press(page, "Control+z")
    expect(panel).not_to_contain_text("Edited")
    expect(central).to_have_text(before)

    pane.locator(".fovea").drag_to(pane.locator(".frame"), target_position={"x": 200, "y": 50})
    expect(panel).to_contain_text("Edited by admin")
    moved = server.api(route)
    assert moved["fovea"][1] < column - 20

    # Another tab gets in first.
    other = {"examination": moved["examination"], "follows": moved["edit"], "fovea": [0, 9]}
    csrf = {"X-CSRFToken": page.locator("#next [name=csrfmiddlewaretoken]").input_value()}
    assert page.request.post(f"{server.url}api/v1/{route}", data=other, headers=csrf).ok
    drag(page, (0.5, 0.1), (0.6, 0.1))
    expect(page.get_by_role("alert")).to_contain_text("Your edit is not saved")
    expect(panel).to_contain_text("Not measured")
    assert server.api(route)["lines"] == {}
    assert "409" in page.console_errors.pop()
    page.get_by_role("button", name="Restore").click()
    expect(central).to_have_text(before)
