import json
import re
from zipfile import ZipFile

import pytest
import requests

from tests.deployment.installing import ROOT, source_files
from tests.support.server import eventually

PACKAGES = ("frontend", "scoring", "triage")
PASSWORD = "a long phrase 4 me"
PAGES = ("worklist/", "uploads/", "programme/", "audit/", "scans/1/")
IMPORT_EVERYTHING = f"""
import importlib, importlib.util, pkgutil, sys
assert not importlib.util.find_spec("pytest") and not importlib.util.find_spec("tests")
for name in {PACKAGES}:
    package = importlib.import_module(name)
    assert package.__file__.startswith(sys.prefix)
    for module in pkgutil.walk_packages(package.__path__, name + "."):
        importlib.import_module(module.name)
"""

pytestmark = pytest.mark.slow


def test_the_wheel_holds_every_file_of_the_product_and_no_other(wheel):
    with ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    manual = {name for name in names if name.startswith("frontend/public/manual/")}
    assert "frontend/public/manual/search/search_index.json" in manual
    names -= manual
    assert names == set(source_files(*PACKAGES))
    assert not [name for name in names if re.search(r"(?i)test|\.(dcm|vol|e2e|jpe?g|png)$", name)]


def test_a_copy_installed_from_git_has_its_manual_and_scores_a_real_eye(clean, place, real_eye):
    clean.install(f"git+{ROOT.as_uri()}")
    assert list(clean.folder.glob("venv/lib/*/site-packages/frontend/public/manual/index.html"))
    place.put("eye.zip", real_eye("AMD/amd-1"))
    scored = json.loads(place.run(["oct-triage", "score", "--json", "eye.zip"], {}))
    assert scored["band"] == "flagged"


def test_an_installed_wheel_scores_a_real_eye_and_serves_it(wheel, clean, place, real_eye):
    clean.install(wheel)
    # Files of the user's own must not pass for the product's packages.
    for name in PACKAGES:
        place.put(f"{name}.py", b"raise SystemExit('the wrong package')")
    place.put("eye.zip", eye := real_eye("AMD/amd-1"))
    scored = json.loads(place.run(["oct-triage", "score", "--json", "eye.zip"], {}))
    assert (scored["slices"], scored["band"]) == (49, "flagged")

    home = {"OCT_TRIAGE_HOME": "home"}
    place.run(["oct-triage", "user", "add", "ada", "--role=admin"], home, f"{PASSWORD}\n" * 2)
    place.run(["oct-triage", "shell", "--no-imports", "--command", IMPORT_EVERYTHING], home)
    place.start("serve", ["oct-triage", "serve", "--port=0"], home)
    url = eventually(lambda: re.search(r"http://127\S+/", place.log("serve")))[0]
    client = place.client(url, home)
    client.upload(eye)
    (scan,) = client.ranked(1)
    assert (scan["band"], scan["score"]) == ("flagged", pytest.approx(scored["score"], rel=1e-3))

    browser = signed_in(url)
    assets = set()
    for path in PAGES:
        page = browser.get(url + path)
        assert (page.status_code, "sign-in" in page.url) == (200, False), path
        assets |= set(re.findall(r'(?:src|href)="/([^"]+\.(?:css|js|svg|png))"', page.text))
        manual = browser.get(url + re.search(r'href="/(manual/[^"]*)"', page.text)[1])
        assert "OCT Triage manual" in manual.text, path
    assert {"css", "js"} <= {asset.rpartition(".")[2] for asset in assets}
    assert [asset for asset in assets if not browser.get(url + asset).ok] == []

    client.api("scans/1/reviews/", {"decision": "abnormal", "outcome": "routine_referral"})
    assert client.request("api/v1/scans/1/result.pdf").startswith(b"%PDF")
    assert place.stop("serve") == 0
    assert "Traceback" not in place.log("serve")


def signed_in(url):
    browser = requests.Session()
    browser.trust_env = False
    token = browser.get(url + "sign-in/").cookies["csrftoken"]
    form = {"username": "ada", "password": PASSWORD, "csrfmiddlewaretoken": token}
    browser.post(url + "sign-in/", form).raise_for_status()
    return browser
