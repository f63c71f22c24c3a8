import base64
import json
from datetime import date

import numpy as np
import pytest
import typst
from fhir.resources.R4B.diagnosticreport import DiagnosticReport
from PIL import Image

from tests.scoring.readers import dicom_files
from tests.support.factories import make_scan, receive, run_jobs, signed_in
from tests.support.feedback import decide, read_scan
from tests.support.programme import configure
from tests.support.reports import NAMES, fetch, report, result, tool, unpack, valid_dicom, words
from triage import storage
from triage.audit import COMMAND_LINE
from triage.models import Patient, Result, Scan
from triage.patients import corrections, erasure
from triage.reports import audit_search, period, results, typesetting

BOX = {"slice": 0, "finding": "drusen", "tool": "box", "box": [1, 1, 4, 3]}
MARKUP = '#read("/x") *a* $b$ <c> "d" -- \\'


@pytest.fixture
def scan(site, reader):
    known = {"patient_id": "A-17", "name": "王, 秀英", "acquired_date": date(2020, 3, 4)}
    scan = make_scan(site, 9, images=True, eye="R", **known)
    decide(reader, scan, "abnormal", outcome="urgent_referral", note=MARKUP, marks=[BOX])
    return scan


def test_the_pdf_has_the_patient_decision_reader_and_slices(scan, reader):
    text = words(result(reader, scan, "pdf"))
    for expected in (
        *("王, 秀英", "A-17", "4 Mar 2020", "Right eye: abnormal. Urgent referral."),
        *("Reader reader", MARKUP, "Slice 1 of 3. Marked: drusen", "9.00, the highest"),
    ):
        assert expected in text
    assert "supersede" not in text.lower()
    viewers = audit_search.viewers(reader, audit_search.Filters(patient=[scan.patient_id]))
    assert [one["actor"] for one in viewers] == ["reader"]


def test_heat_is_drawn_only_where_the_model_saw_it(scan, reader, tmp_path):
    def yellow(value):
        storage.save_maps(scan.score, np.full((3, 8, 12), value, np.float16))
        page = tmp_path / "page"
        tool("pdftoppm", "-r", 30, "-singlefile", "-", page, given=result(reader, scan, "pdf"))
        red, green, blue = np.asarray(Image.open(f"{page}.ppm"), int).transpose(2, 0, 1)
        return np.mean((red - blue > 60) & (green - blue > 60))

    assert yellow(0) < 0.001
    assert yellow(42) > 0.1


def test_names_in_other_scripts_need_no_system_font(monkeypatch):
    ours = typst.Fonts(False, False, [str(typesetting.HERE / "fonts")])
    monkeypatch.setattr(typesetting, "_fonts", lambda: ours)
    compile_pdf = typst.compile
    # PDF/A refuses a character that no font has.
    monkeypatch.setattr(
        typst, "compile", lambda *a, **k: compile_pdf(*a, **k, pdf_standards="a-2b")
    )
    assert "김민준" in words(typesetting.pdf("Names", "", map(typesetting.note, NAMES)))
    with pytest.raises(typst.TypstError, match="could not be displayed"):
        typesetting.pdf("Names", "", [typesetting.note("\N{EGYPTIAN HIEROGLYPH A001}")])


def test_the_dicom_is_valid_and_in_its_scans_study(site, reader, worker_model, tmp_path):
    sent = dicom_files.tomography(PatientID="D-1", PatientName="Doe^Jane", ImageLaterality="L")
    receive(site, dicom_files.encoded(sent), "scan.dcm")
    run_jobs()
    decide(reader, scan := Scan.objects.get(), "ungradable")
    document = valid_dicom(result(reader, scan, "dcm"), tmp_path)
    for keyword in ("StudyInstanceUID", "PatientID", "PatientName", "ImageLaterality"):
        assert document.get(keyword) == sent.get(keyword)
    assert document.SeriesInstanceUID != sent.SeriesInstanceUID
    assert "Left eye: ungradable. Repeat scan." in words(document.EncapsulatedDocument)


@pytest.mark.parametrize("name", ["", "王, 秀英", "a\\b^c=d\n" + "é" * 100])
def test_any_name_gives_valid_dicom_and_fhir(site, reader, name, tmp_path):
    scan = read_scan(reader, site, 1, "normal", images=True, name=name, patient_id=name)
    valid_dicom(result(reader, scan, "dcm"), tmp_path)
    resource = DiagnosticReport.model_validate_json(result(reader, scan, "json"))
    assert (resource.status, resource.conclusionCode[0].coding[0].code) == ("final", "normal")
    assert "Eye unknown: normal" in words(resource.presentedForm[0].data)
    assert Result.objects.count() == 1


@pytest.mark.parametrize("what", ["patient", "eye", "decision"])
def test_a_correction_supersedes_the_earlier_result(scan, reader, admin, what, tmp_path):
    first = valid_dicom(result(reader, scan, "dcm"), tmp_path)
    if what == "decision":
        decide(reader, scan, "ungradable")
    else:
        change = {"patient": {"patient_id": "B-2"}, "eye": {"eye": "L"}}[what]
        corrections.correct(admin, COMMAND_LINE, scan.pk, reason="Slip", **change)
    (listed,) = json.loads(fetch(reader, f"scans/{scan.pk}/results/"))
    assert listed["superseded"] == f"The {what} has changed."
    assert b"is superseded" in signed_in(reader).get(f"/scans/{scan.pk}/result/").content

    new, old = (json.loads(result(reader, scan, "json", **query)) for query in ({}, {"number": 1}))
    statuses = [DiagnosticReport.model_validate(one).status for one in (new, old)]
    assert statuses == ["corrected", "entered-in-error"]
    assert new["extension"][0]["valueReference"]["identifier"] == old["identifier"][0]
    stamped = words(base64.b64decode(old["presentedForm"][0]["data"]))
    for expected in ("SUPERSEDED: do not act", "A-17", "Right eye: abnormal"):
        assert expected in stamped

    for query in ({}, {"number": 1}):
        document = valid_dicom(result(reader, scan, "dcm", **query), tmp_path)
        (series,) = document.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
        assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == first.SOPInstanceUID
        assert document.SOPInstanceUID != first.SOPInstanceUID
        assert document.StudyInstanceUID == first.StudyInstanceUID
        assert document.DocumentTitle.startswith("SUPERSEDED") == bool(query)


def test_no_result_goes_out_for_an_open_scan_or_a_held_identity(site, scan, reader):
    result(reader, make_scan(site, 1), "pdf", status=409)
    result(reader, scan, "pdf", status=404, number=1)
    Patient.objects.update(held=True)
    assert b"held" in result(reader, scan, "pdf", status=409)
    assert not Result.objects.exists()


def test_a_blind_reader_learns_nothing_of_a_preliminary_result(site, reader, admin):
    scan = read_scan(reader, site, 9, "normal", images=True)
    assert json.loads(result(reader, scan, "json"))["status"] == "preliminary"
    result(admin, scan, "pdf", status=409)
    result(admin, scan, "pdf", status=404, number=1)
    assert fetch(admin, f"scans/{scan.pk}/results/") == b"[]"
    assert b"normal" not in signed_in(admin).get(f"/scans/{scan.pk}/result/").content
    assert b"%PDF" not in report(admin, site, "results-pdf.tar")

    decide(admin, scan, "abnormal", second_reading=True)
    assert "being read again" in words(result(reader, scan, "pdf", number=1))


def test_a_scan_closed_unread_is_never_called_normal(site, reader):
    configure(site, hide_model=True)
    scan = make_scan(site, 1, images=True)
    site.scans.update(is_open=False, closed_unread_at=scan.received_at)
    text = words(result(reader, scan, "pdf"))
    assert "no person read the scan" in text
    assert "normal" not in text.lower()


def test_a_sites_results_come_with_stamped_copies(site, scan, reader, admin, tmp_path):
    result(reader, scan, "pdf")
    decide(reader, scan, "ungradable")
    waiting = make_scan(site, 9)
    members = unpack(report(admin, site, "results-dcm.tar"), tmp_path)
    *names, _, missing = [one.name for one in members]
    assert names == [f"scan-{scan.pk}-result-{end}.dcm" for end in ("2", "1-superseded")]
    assert f'{waiting.pk},"This scan is still being read' in (tmp_path / missing).read_text()
    assert b"DICM" not in report(admin, site, "results-dcm.tar", until="2020-01-01")


def test_erasing_a_patient_takes_results_that_wrongly_named_them(scan, reader, admin):
    result(reader, scan, "pdf")
    corrections.correct(admin, COMMAND_LINE, scan.pk, reason="Slip", patient_id="B-2")
    result(reader, scan, "pdf")
    erasure.erase(COMMAND_LINE, scan.patient, "Asked")
    assert "A-17" not in str(Result.objects.values())


def test_a_backlog_is_listed_without_a_query_for_each_scan(
    site, admin, tmp_path, django_assert_max_num_queries, monkeypatch
):
    monkeypatch.setattr(period, "BATCH_SCANS", 25)
    waiting = [make_scan(site, 1).pk for _ in range(60)]
    with django_assert_max_num_queries(40):
        unpack(report(admin, site, "results-pdf.tar"), tmp_path)
    rows = (tmp_path / "no-result.csv").read_text().splitlines()[1:]
    assert rows == [f'{pk},"{results.UNSETTLED}"' for pk in waiting]
