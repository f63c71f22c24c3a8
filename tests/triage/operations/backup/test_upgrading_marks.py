"""Marks and drafts from before they shared the model's vocabulary."""

import pytest

from tests.support.backups import released_backup
from triage.models import Draft, Mark, Scan
from triage.operations import installation
from triage.operations.backup import layout, restore, schema

BOX = {"slice": 0, "tool": "box", "box": [0, 0, 1, 1], "runs": []}
NOW = {
    "detachment": {"finding": "pigment_epithelial_detachment"},
    "membrane": {"finding": "other", "former_finding": "membrane"},
    "drusen": {"finding": "drusen"},
}


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_marks_are_renamed_and_stored_scans_wait_to_be_examined(new_place, engine, tmp_path):
    released = layout.read(released_backup(tmp_path / "released"))
    with new_place(engine).entered():
        restore.restore(released, pytest.fail)
        tables = schema.tables(schema.applied())
        review = tables["triage_review"].objects.first()
        marks = [BOX | {"finding": name} for name in NOW]
        ids = [tables["triage_mark"].objects.create(review=review, **one).pk for one in marks]
        tables["triage_draft"].objects.update_or_create(
            scan=review.scan, reader=review.reader, defaults={"content": {"marks": marks}}
        )
        installation.prepare()
        assert [mark.label for mark in Mark.objects.filter(pk__in=ids).order_by("pk")] == [
            *("Pigment epithelial detachment", "Membrane, traction or hole", "Drusen")
        ]
        draft = Draft.objects.get(scan=review.scan_id, reader=review.reader_id)
        assert draft.content == {"marks": [BOX | names for names in NOW.values()]}
        assert {scan.examination_state for scan in Scan.objects.all()} == {"due"}
