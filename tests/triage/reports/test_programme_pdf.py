import csv
import io
import json
import re
from collections import Counter
from datetime import UTC, datetime

import pytest
from scipy.stats import binomtest

from tests.support.factories import MANIFEST, make_scan, make_user
from tests.support.feedback import OTHER, decide, read_scan, use_model
from tests.support.programme import aged, configure
from tests.support.reports import fetch, report, words
from triage.audit import hash_chain
from triage.inference import registry
from triage.models import Action, AuditEntry

CASES = {(9, "abnormal"): 7, (9, "normal"): 3, (5, "abnormal"): 2, (1, "normal"): 5}


@pytest.fixture
def auditor(site, reader, colleague, other_site, stranger):
    use_model(site)
    for (score, decision), count in CASES.items():
        for _ in range(count):
            read_scan(reader, site, score, decision)
    read_scan(stranger, other_site, 9, "abnormal")
    return make_user("auditor", "auditor", site)


def number(text, label):
    return int(re.search(rf"{re.escape(label)} ([0-9,]+)", text)[1].replace(",", ""))


def test_it_agrees_with_the_dashboard_and_the_csv(site, auditor):
    shown = json.loads(fetch(auditor, f"sites/{site.pk}/programme/"))
    days = {"since": shown["since"], "until": shown["until"]}
    text = words(report(auditor, site, "programme.pdf", **days))
    trail = report(auditor, site, "audit.csv", **days).decode("utf-8-sig")
    head = hash_chain.Head.parse(re.search(r"Audit fingerprint ([0-9a-f:]+)", text)[1])
    rows = [
        r
        for r in csv.DictReader(io.StringIO(trail))
        if int(r["position"] or 0) in range(1, head.position + 1)
    ]

    reviews = [json.loads(row["details"]) for row in rows if row["action"] == Action.REVIEW]
    flags = Counter(one["decision"] for one in reviews if one["band"] == "flagged")
    assert number(text, "Received and scored") == shown["received"] == len(reviews) == 17
    assert flags == shown["with_model"]["counts"]["flagged"] == {"abnormal": 7, "normal": 3}
    assert (number(text, "Confirmed"), number(text, "Rejected")) == (7, 3)
    for action, count in Counter(row["action"] for row in rows).items():
        assert number(text, action) == count
    assert (rows[-1]["action"], rows[-1]["digest"]) == (Action.REPORT_EXPORT, head.digest)
    assert list(hash_chain.faults([head])) == []
    assert f"{MANIFEST.name} {MANIFEST.digest[:16]}" in text
    assert "In force 8.000 4.000 17" in text


def test_its_intervals_are_exact_where_every_eye_is_read(site, auditor):
    def estimate(right, total):
        low, high = binomtest(right, total).proportion_ci()
        return f"{right / total:.3f} ({low:.3f} to {high:.3f})"

    text = words(report(auditor, site, "programme.pdf"))
    assert f"17 {estimate(7, 10)} {estimate(7, 9)} {estimate(9, 9)}" in text


def test_a_sampled_miss_stands_for_the_eyes_that_were_not_read(site, reader, auditor):
    missed = make_scan(site, 1)
    site.scans.filter(pk=missed.pk).update(read_probability=0.1)
    decide(reader, missed, "abnormal")
    text = words(report(auditor, site, "programme.pdf"))
    assert number(text, "Misses found by sampling") == 1
    assert f"{9 / 19:.3f} (" in text


def test_reader_agreement_is_the_dashboards(site, reader, colleague, auditor):
    configure(site, double_reading=True)
    for first, second in [("abnormal",) * 2, ("normal",) * 2, ("abnormal", "normal")]:
        decide(colleague, read_scan(reader, site, 9, first), second)
    assert "Eyes read twice 3 Cohen's kappa 0.40" in words(report(auditor, site, "programme.pdf"))


def test_only_its_days_count_and_unscored_scans_are_owned_up_to(site, reader, auditor):
    decide(reader, aged(site, 9, hours=24 * 400), "abnormal")
    make_scan(site)
    text = words(report(auditor, site, "programme.pdf"))
    assert "Received and scored 17 Not scored, so in no figure 1" in text
    whole = words(report(auditor, site, "programme.pdf", since="0001-01-01", until="9999-12-31"))
    assert number(whole, "Received and scored") == 18


def test_a_new_site_has_a_report_and_bad_days_have_none(site, admin):
    assert "Received and scored 0" in words(report(admin, site, "programme.pdf"))
    report(admin, site, "programme.pdf", status=400, since="2021-01-02", until="2021-01-01")
    assert AuditEntry.objects.filter(action=Action.REPORT_EXPORT).count() == 1


def test_it_lists_each_threshold_that_was_in_force_and_no_other(site, admin):
    def on(day):
        return {"created_at": datetime(2020, 1, day, 12, tzinfo=UTC)}

    first, second = registry.register(MANIFEST), registry.register(OTHER)
    site.activations.create(model=first, **on(1))
    make_scan(site, 9)

    def threshold(day, flagged, model=first):
        scope = {"site": site, "device": "", "kind": "volume"}
        model.thresholds.create(flagged=flagged, borderline=1, **scope, **on(day))

    threshold(2, 11), threshold(3, 12), threshold(11, 13), threshold(11, 14)
    threshold(12, 15, second), threshold(13, 16, second)
    site.activations.create(model=second, **on(14))
    threshold(15, 17), threshold(25, 18, second)

    def listed(since, until):
        days = {"since": f"2020-01-{since:02}", "until": f"2020-01-{until:02}"}
        text = words(report(admin, site, "programme.pdf", **days))
        return re.findall(r"(\d+)\.000 \d+\.000 0", text), OTHER.name + " 1111" in text

    assert listed(10, 20) == (["12", "13", "14", "16"], True)
    assert listed(1, 2) == (["8", "11"], False)


def test_a_withdrawn_scan_is_not_counted_as_unscored(site, admin):
    make_scan(site), make_scan(site, withdrawn_at=datetime.now(UTC), is_open=False)
    assert number(words(report(admin, site, "programme.pdf")), "so in no figure") == 1


def test_durations_are_given_as_on_the_dashboard(site, reader):
    use_model(site)
    decide(reader, aged(site, 9, 5 / 60), "abnormal")
    text = words(report(make_user("auditor", "auditor", site), site, "programme.pdf"))
    assert re.search(r"To the final decision Median 5(\.\d)? min, 90% within 5(\.\d)? min", text)
