"""Retake the manual's screenshots from the demo's synthetic eyes: python -m docs.retake_screenshot

It follows the steps of docs/index.md, so it fails if they no longer work.
"""

import signal
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, expect

from tests.support import chromium
from tests.support.server import PATIENCE_SECONDS, Server

IMAGES = Path(__file__).with_name("images")


def save(page: Page, name: str, height: int) -> None:
    """The top of the page, as WebP to keep it small."""
    page.mouse.move(0, 0)
    page.evaluate("Promise.all([...document.images].map(image => image.decode()))")
    picture = Image.open(BytesIO(page.screenshot()))
    picture.crop((0, 0, picture.width, height)).save(IMAGES / f"{name}.webp", quality=85)


def open_page(page: Page, url: str, heading: str) -> None:
    page.goto(url)
    expect(page.get_by_role("heading", name=heading, level=1)).to_be_visible()


def walk(page: Page, url: str) -> None:
    open_page(page, f"{url}uploads/", "Uploads")
    save(page, "uploads", 487)
    open_page(page, f"{url}worklist/", "Worklist")
    page.get_by_role("button", name="Dismiss checklist").click()
    expect(page.locator(".checklist")).to_be_hidden()
    save(page, "worklist", 655)

    page.get_by_role("button", name="Read next scan").click()
    expect(page.get_by_role("button", name="Abnormal")).to_be_enabled()
    page.locator("#profile .point").first.wait_for()
    expect(page.locator("#face-note")).to_be_empty()
    expect(page.locator("#face .grid text")).to_have_count(9)
    save(page, "viewer", 768)
    page.keyboard.press("1")
    with page.expect_response("**/reviews/"):
        page.keyboard.press("a")

    open_page(page, f"{url}failsafe/", "Failsafe")
    page.get_by_label("What was done").fill("Booked for tomorrow")
    save(page, "failsafe", 270)


def main() -> None:
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with tempfile.TemporaryDirectory() as folder:
        demo = Server(Path(folder, "unused"), {})
        try:
            demo.start("demo")
            demo.token = demo.printed(r"oct_\w+")[0]
            demo.ranked(8)
            with chromium.open_page() as page:
                password = demo.printed(r"admin\s+password: (\w+)")[1]
                chromium.sign_in(page, demo.url, "admin", password)
                walk(page, demo.url)
        finally:
            demo.signal_all(signal.SIGINT)


if __name__ == "__main__":
    main()
