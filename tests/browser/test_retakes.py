from playwright.sync_api import expect

from tests.browser.checks import assert_accessible
from tests.scoring.readers import build
from tests.support.factories import eye, zipped


def test_a_retake_is_asked_for_without_a_reload(page, server, tmp_path):
    top = build.write(
        tmp_path / "desktop", {"good.zip": zipped(eye()), "blank.png": build.image_bytes(9)}
    )
    page.goto(f"{server.url}uploads/")
    page.locator("#files").set_input_files([top / "good.zip", top / "blank.png"])
    server.ranked(2)
    blank, good = (page.get_by_role("row", name=name) for name in ("blank.png", "good.zip"))
    expect(blank.locator(".badge")).to_have_text(["Retake"])
    expect(blank).to_contain_text("The image")
    expect(good.locator(".badge.imported")).to_have_text("Imported")
    assert_accessible(page)
