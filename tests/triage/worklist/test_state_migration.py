from importlib import import_module

from django.apps import apps

from scoring.assessment import Fault
from tests.support.factories import give_score, make_scan
from tests.support.feedback import decide
from tests.support.programme import configure
from triage.models import Scan, Score, Tier

migration = import_module("triage.migrations.0014_fault_codes_and_lowest_band")


def each(field):
    return list(Scan.objects.order_by("pk").values_list(field, flat=True))


def test_stored_sentences_become_codes_and_set_the_lowest_band(site):
    assert set(migration.SENTENCES) <= set(Fault.__members__)
    for sentence in migration.SENTENCES.values():
        give_score(make_scan(site), 1, fault=sentence)
    make_scan(site, 1, reason="Dark.")
    Scan.objects.update(lowest_band="low")
    migration.store_codes(apps, None)
    stored = Score.objects.order_by("pk").values_list("slice_faults", flat=True)
    assert list(stored) == [[code, None, None] for code in (*migration.SENTENCES, None)]
    assert each("lowest_band") == ["low"] * 6 + ["borderline", "low", "ungradable"]


def test_stranded_scans_go_back_to_their_readers(site, reader, colleague):
    rejected_flag = make_scan(site, 9)
    decide(reader, rejected_flag, "normal")
    configure(site, double_reading=True)
    waiting, disputed, _ = (make_scan(site, 1) for _ in range(3))
    decide(reader, waiting, "abnormal")
    decide(reader, disputed, "abnormal")
    decide(colleague, disputed, "normal")
    Scan.objects.filter(is_open=True).update(tier=Tier.LOW)
    migration.return_to_readers(apps, None)
    assert each("tier") == [Tier.FLAGGED, Tier.SECOND, Tier.DISPUTED, Tier.LOW]
