import csv
import re

from playwright.sync_api import expect

from scoring.phantom import Finding, write_export
from tests.support.factories import eye, zipped

WARM_PIXELS = """heat => heat.getContext("2d").getImageData(0, 0, heat.width, heat.height).data
    .filter((alpha, index) => index % 4 == 3 && alpha).length"""


def pick(page, button, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(files)


def test_from_upload_to_decision_to_audit_export(page, server, tmp_path):
    folder = tmp_path / "Ögon"
    folder.mkdir()
    write_export(eye(2, Finding("cysts"), slices=25), folder)
    (tmp_path / "healthy.zip").write_bytes(zipped(eye(1, slices=25)))
    (tmp_path / "letter.txt").write_text("Not a scan")

    page.get_by_role("link", name="Intake", exact=True).click()
    pick(page, "Upload files", [tmp_path / "healthy.zip", tmp_path / "letter.txt"])
    page.get_by_label("Patient id").fill("SICK-1")
    pick(page, "Upload a folder", folder)
    expect(page.get_by_label("Patient id")).to_be_empty()
    expect(page.get_by_role("row", name="Ögon.zip")).to_be_visible()
    expect(page.get_by_role("row", name="letter.txt")).to_be_visible()

    page.get_by_role("link", name="Worklist").click()
    expect(page.locator("tbody tr")).to_have_text(
        [re.compile(r"Urgent[\s\S]*SICK-1"), re.compile("Low")]
    )
    expect(page.get_by_text("1 upload could not be read")).to_be_visible()

    page.get_by_role("button", name="Read next scan").click()
    worst = server.api(f"scans/{server.ranked(2)[0]['id']}/")["worst_slice"] + 1
    expect(page.locator("#slice-label")).to_contain_text(f"{worst} of 25")
    assert page.locator("#main-pane .heat").evaluate(WARM_PIXELS) > 0
    expect(page.locator("#profile .point")).to_have_count(25)
    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#slice-label")).to_have_text(re.compile("^2 of 25"))
    page.keyboard.press("h")
    expect(page.locator("#main-pane .heat")).to_have_css("opacity", "0")
    page.keyboard.press("h")
    page.keyboard.press("+")
    expect(page.locator("#main-pane .heat")).to_have_css("opacity", "0.5")

    expect(page.get_by_role("button", name="Abnormal")).to_be_enabled()
    page.keyboard.press("1")
    page.get_by_role("radio", name="Urgent").press("ArrowDown")
    page.get_by_role("radio", name="Urgent").press("Enter")
    page.get_by_role("textbox", name="Note").press_sequentially("an unusual cyst")
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    expect(page.get_by_role("heading", name=eye(1).identity.patient_id)).to_be_visible()
    page.get_by_role("button", name=re.compile(r"\bNormal")).click()
    expect(page.get_by_text("No scan is waiting for you")).to_be_visible()

    page.get_by_role("link", name="My decisions").click()
    expect(page.get_by_role("row", name="SICK-1")).to_contain_text(
        re.compile(r"Abnormal\s+Urgent referral[\s\S]+an unusual cyst")
    )
    page.get_by_role("link", name="Administration", exact=True).click()
    page.get_by_role("link", name="Audit").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    actions = [row["action"] for row in rows if row["actor"] in ("admin", "(worker)")]
    expected = {"user.sign_in": 1, "upload.receive": 3, "scan.score": 2, "scan.view": 2}
    expected |= {"review.record": 2, "audit.export": 1}
    assert {action: actions.count(action) for action in expected} == expected
