from django.apps.registry import Apps
from django.db import migrations, models
from django.db.models import F, Value
from django.db.models.functions import Cast, Replace

SENTENCES = {
    "BLANK": "The image is blank, or its signal is too weak.",
    "NOISY": "The image is too noisy.",
    "FOREIGN": "The image does not look like a retinal OCT B-scan.",
    "INVERTED": "The retina is upside down.",
    "CUT_OFF": "The retina is cut off by the edge of the image.",
    "NO_SIGNAL": "The signal is lost, as in a blink or behind an opacity.",
    "NOT_FLATTENED": "The retina could not be followed and flattened.",
    "NON_MACULAR": "The scan is not of the macula.",
}
DISPUTED_TIER, SECOND_TIER = 5, 7


def store_codes(apps: Apps, _: object) -> None:
    """In one statement, which writes only the scores that have a fault."""
    scores, scans = (apps.get_model("triage", name).objects for name in ("Score", "Scan"))
    text = Cast("slice_faults", models.TextField())
    coded: models.Func = text
    for code, sentence in SENTENCES.items():
        coded = Replace(coded, Value(sentence), Value(code))
    scores = scores.alias(text=text)
    scores.filter(text__contains='"').update(slice_faults=Cast(coded, models.JSONField()))
    unflattened = scores.filter(text__contains="NOT_FLATTENED", reason="")
    scans.filter(score__in=unflattened).update(lowest_band="borderline")
    scans.filter(band="ungradable", score__isnull=False).update(lowest_band="ungradable")


def return_to_readers(apps: Apps, _: object) -> None:
    """A scoring failure took these out of arbitration or second reading."""
    waiting = apps.get_model("triage", "Scan").objects.filter(is_open=True)
    for state, tier in (("disputed", DISPUTED_TIER), ("wanted", SECOND_TIER)):
        stranded = waiting.filter(second_reading=state).exclude(tier=tier)
        stranded.update(tier=tier, version=F("version") + 1)


class Migration(migrations.Migration):
    dependencies = [("triage", "0013_site_is_set_up")]

    operations = [
        # AddField alone would have SQLite copy the table and rebuild its indexes.
        migrations.RunSQL(
            "ALTER TABLE triage_scan ADD COLUMN lowest_band varchar(16) DEFAULT 'low' NOT NULL",
            "ALTER TABLE triage_scan DROP COLUMN lowest_band",
            state_operations=[
                migrations.AddField(
                    model_name="scan",
                    name="lowest_band",
                    field=models.CharField(
                        choices=[
                            ("flagged", "Flagged"),
                            ("borderline", "Borderline"),
                            ("low", "Low"),
                            ("ungradable", "Ungradable"),
                        ],
                        db_default="low",
                        default="low",
                        max_length=16,
                    ),
                )
            ],
        ),
        migrations.RunPython(store_codes, migrations.RunPython.noop),
        migrations.RunPython(return_to_readers, migrations.RunPython.noop),
    ]
