"""Retake screenshot.png from the demo's synthetic eyes: python -m docs.retake_screenshot"""

import signal
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests import chromium
from tests.server import Server


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        demo = Server(Path(folder, "unused"), {})
        try:
            demo.start("demo")
            demo.token = demo.printed(r"oct_\w+")[0]
            demo.ranked(8)
            with chromium.open_page() as page:
                password = demo.printed(r"reader\s+password: (\w+)")[1]
                chromium.sign_in(page, demo.url, "reader", password)
                page.get_by_role("button", name="Read next scan").click()
                expect(page.get_by_role("button", name="Abnormal")).to_be_enabled()
                page.locator("#profile .point").first.wait_for()
                expect(page.locator("#face-note")).to_be_empty()
                page.mouse.move(0, 0)
                page.screenshot(path=Path(__file__).with_name("screenshot.png"))
        finally:
            demo.signal_all(signal.SIGINT)


if __name__ == "__main__":
    main()
