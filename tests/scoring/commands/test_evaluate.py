import json
from argparse import ArgumentParser

import numpy as np
import pytest

from scoring.commands import evaluate
from scoring.phantom import Finding, generate_eye_and_mask, write_export
from tests.support import chromium

MARKUP = "<img src=x onerror=alert(1)>"


def run(*arguments):
    parser = ArgumentParser()
    evaluate.add_arguments(parser)
    return evaluate.run(parser.parse_args(list(map(str, arguments))))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("labelled")
    classes = [("NORMAL", None), (MARKUP, Finding.SUBRETINAL_FLUID)] * 2
    for seed, (label, finding) in enumerate(classes):
        eye, mask = generate_eye_and_mask(seed, finding, slices=5)
        write_export(eye, root / label / f"eye-{seed}")
        (root / "masks" / label).mkdir(parents=True, exist_ok=True)
        np.save(root / "masks" / label / f"eye-{seed}.npy", mask)
    assert run(root, "--masks", root / "masks", "--out", root / "out") == 0
    return root


def test_results_name_no_patient(root):
    text = (root / "out/results.json").read_text()
    results = json.loads(text)
    assert results["overall"]["auc"] == 1
    assert results["lesions"]["slices"]["sizes"]["all"]["heat"]["pixel_auc"] > 0.9
    assert "synthetic" not in text.lower()


def test_a_second_run_with_a_bad_file(root, capsys):
    (root / "NORMAL/bad.png").touch()
    assert run(root, "--masks", root / "masks", "--out", root / "out", "--json") == 1
    results = json.loads(capsys.readouterr().out)
    assert [each["name"] for each in results["refused"]] == ["NORMAL/bad.png"]
    assert results["total"]["scans"] == 4


@pytest.fixture
def page():
    if not chromium.EXECUTABLE:
        pytest.skip("Chromium is not installed")
    with chromium.open_page() as page:
        yield page


def test_the_report_draws_offline_and_keeps_names_as_text(root, page):
    address = (root / "out/report.html").as_uri()
    page.context.set_offline(True)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address)
    page.locator(".plot .modebar").nth(5).wait_for(state="attached")
    buttons = page.locator(".modebar-btn").evaluate_all("all => all.map(b => b.dataset.title)")
    assert buttons
    assert not [title for title in buttons if "cloud" in title.lower() or "share" in title.lower()]
    assert page.locator(".legendtext").first.text_content() == MARKUP
    assert page.locator("img").count() == page.locator("figure img").count() == 4
    assert (requests, errors) == ([address], [])
