"""Records that were filed before ids and dates were checked."""

from datetime import date

import pytest

from tests.support.backups import released_backup
from triage.models import Scan
from triage.operations import installation
from triage.operations.backup import layout, restore, schema


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_strangers_are_parted_spellings_held_and_future_dates_doubted(new_place, engine, tmp_path):
    released = layout.read(released_backup(tmp_path / "released"))
    with new_place(engine).entered():
        restore.restore(released, pytest.fail)
        tables = schema.tables(schema.applied())
        site = tables["triage_site"].objects.first()

        def patient(identifier, **fields):
            return tables["triage_patient"].objects.create(
                site=site, identifier=identifier, **fields
            )

        def scan(of, **fields):
            made = tables["triage_scan"].objects.create(
                site=site, patient=of, slices=1, rows=1, columns=1, **fields
            )
            return made.pk

        nameless, named, later = patient("UNKNOWN"), patient("0", name="Test"), date(2999, 1, 1)
        ids = [scan(one) for one in (nameless, nameless, named, named)]
        ids += [scan(nameless, superseded_by_id=ids[1])]
        ids += [scan(patient("ab123")), scan(patient("AB 123"))]
        ids += [scan(patient("7", birth_date=later), acquired_date=later)]
        installation.prepare()
        scans = list(Scan.objects.filter(pk__in=ids).order_by("pk"))
        assert len({one.patient_id for one in scans[:4]}) == 4
        assert scans[4].patient == scans[1].patient
        assert [one.pk for one in scans if one.patient.held] == [*ids[2:4], *ids[5:7]]
        assert (scans[3].patient.name, scans[3].stated_name) == ("Test", "Test")
        dated = scans[-1]
        assert (dated.acquired_date, dated.patient.birth_date) == (None, None)
        assert dated.future_date == dated.future_birth_date == later
