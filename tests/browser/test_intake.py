import re
from datetime import date

from playwright.sync_api import expect

from scoring.volume import Identity
from tests.browser.checks import assert_accessible
from tests.scoring.readers import build
from tests.scoring.readers import dicom_files as dicom
from tests.support.factories import eye, zipped


def drop(page, *paths):
    """As from the desktop, which only the browser's own protocol can imitate."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 400, "y": 200, "data": data})


def test_dropped_files_and_folders_each_get_a_result(page, server, tmp_path):
    files = {f"study/eye/{number}.png": build.image_bytes(number) for number in range(1, 121)}
    files |= dicom.named(dicom.slice_by_slice(), "IM{}")
    files |= {"a.png": build.image_bytes(201), "b.png": build.image_bytes(202), "junk": b"\0\1"}
    files["rows.csv"] = b"file;patient;eye\na.png;0042;OS\nb;0043;OD\nc.png;0044;OD\n"
    top = build.write(tmp_path / "desktop", files)
    page.get_by_role("link", name="Intake", exact=True).click()
    page.wait_for_url("**/uploads/")  # Until its script has loaded, the page ignores a drop.
    drop(page, *(top / name for name in ("study", "IM1", "IM2", "IM3", "junk")))
    expect(page.get_by_role("row", name="study.zip")).to_contain_text("120 slices")
    expect(page.get_by_role("row", name="3 DICOM files")).to_contain_text("3 slices")
    expect(page.get_by_role("row", name="junk")).to_contain_text("Refused")

    page.get_by_label("Manifest").set_input_files(top / "rows.csv")
    drop(page, top / "a.png", top / "b.png")
    row = page.get_by_role("row", name="a.png and 1 more")
    expect(row).to_contain_text(re.compile(r"no file or folder 'c.png'.*0042.*Left.*0043", re.S))
    expect(page.get_by_label("Manifest")).to_be_empty()
    assert_accessible(page)


def test_a_held_identity_is_resolved_and_an_eye_corrected(page, server):
    people = [Identity("007", name, date(1950, 1, 2)) for name in ("Test, One", "Tset, One")]
    server.upload(zipped(*(eye(seed, identity=one, eye="R") for seed, one in enumerate(people))))
    second = max(scan["id"] for scan in server.ranked(2))
    page.goto(f"{server.url}uploads/")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_role("link", name="Intake", exact=True).click()
    page.get_by_role("link", name="Identities").click()
    misspelt = page.get_by_role("form").filter(has_text="Tset")
    misspelt.get_by_label("A different person").check()
    assert_accessible(page)
    misspelt.get_by_label("The same person").check()
    misspelt.get_by_label("Reason").fill("A typing slip")
    misspelt.get_by_role("button", name="Save").click()
    expect(page.get_by_text("No identity is held")).to_be_visible()

    page.goto(f"{server.url}scans/{second}/")
    page.get_by_role("link", name="Edit details").click()
    page.get_by_label("Eye").select_option("Left")
    page.get_by_label("Reason").fill("The disc is on the other side")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.locator(".identity")).to_contain_text(re.compile("Test, One.*Left eye", re.S))
    page.get_by_role("link", name="Edit details").click()
    expect(page.locator("tbody tr")).to_contain_text(["other side", "typing slip"])
    assert_accessible(page)
