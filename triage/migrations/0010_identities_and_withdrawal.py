from datetime import timedelta
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models
from django.db.models import Count, F, OuterRef, Subquery
from django.utils import timezone

import triage.models.patients
from triage.models.identifiers import match_key

BATCH_ROWS = 5000


def fill(apps: Any, editor: Any) -> None:
    """Give the new columns their values, and apply the new rules to what is already filed."""
    Patient, Scan = (apps.get_model("triage", name) for name in ("Patient", "Scan"))
    _key_patients(Patient, editor.connection)
    _doubt_future_dates(Patient, Scan, apps)
    patient = Patient.objects.filter(pk=OuterRef("patient"))
    Scan.objects.update(
        **{
            f"stated_{field}": Subquery(patient.values(field))
            for field in ("identifier", "name", "birth_date")
        }
    )
    _part_placeholders(Patient, Scan, apps.get_model("triage", "Result"))
    _hold_spellings(Patient)
    # PostgreSQL alters no table while checks on it are still deferred.
    editor.connection.check_constraints()


def _key_patients(Patient: Any, connection: Any) -> None:
    rows, last = Patient.objects.order_by("pk").values_list("pk", "identifier"), 0
    while batch := list(rows.filter(pk__gt=last)[:BATCH_ROWS]):
        with connection.cursor() as cursor:
            cursor.executemany(
                'UPDATE triage_patient SET "key" = %s WHERE id = %s',
                [(match_key(identifier), pk) for pk, identifier in batch],
            )
        last = batch[-1][0]


def _doubt_future_dates(Patient: Any, Scan: Any, apps: Any) -> None:
    day = Subquery(Scan.objects.filter(pk=OuterRef("scan")).values("acquired_date"))
    apps.get_model("triage", "Result").objects.update(acquired_date=day)
    apps.get_model("triage", "Correction").objects.update(former_date=day)
    tomorrow, changed = timezone.now().date() + timedelta(days=1), F("version") + 1
    Scan.objects.filter(acquired_date__gt=tomorrow).update(
        future_date=F("acquired_date"), acquired_date=None, version=changed
    )
    unborn = Patient.objects.filter(birth_date__gt=tomorrow)
    for pk, born in unborn.values_list("pk", "birth_date"):
        Scan.objects.filter(patient=pk).update(future_birth_date=born, version=changed)
    unborn.update(birth_date=None)


def _part_placeholders(Patient: Any, Scan: Any, Result: Any) -> None:
    """Each scan gets a record of its own. Any of them may have given the name, so that is held."""
    for patient in list(Patient.objects.filter(key="", retired=False).exclude(identifier="")):
        own = Scan.objects.filter(patient=patient.pk)
        wholes = list(own.filter(superseded_by=None).order_by("pk").values_list("pk", flat=True))
        if len(wholes) < 2:
            continue
        patient.held = bool(patient.name or patient.birth_date)
        patient.save()
        for whole in wholes[1:]:
            family = parts = [whole]
            while parts := list(own.filter(superseded_by__in=parts).values_list("pk", flat=True)):
                family = family + parts
            joined, patient.pk = patient.pk, None
            patient.save(force_insert=True)
            own.filter(pk__in=family).update(patient=patient.pk, version=F("version") + 1)
            Result.objects.filter(scan__in=family, patient=joined).update(patient=patient.pk)
            patient.pk = joined


def _hold_spellings(Patient: Any) -> None:
    in_use = Patient.objects.filter(retired=False).exclude(key="")
    groups = in_use.values("site", "key").annotate(ways=Count("identifier", distinct=True))
    for site, key in list(groups.filter(ways__gt=1).values_list("site", "key")):
        in_use.filter(site=site, key=key).update(held=True)


class Migration(migrations.Migration):
    dependencies = [
        ("triage", "0009_sightings_and_exported_eyes"),
    ]

    operations = [
        migrations.CreateModel(
            name="Withdrawal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reason", models.TextField()),
                ("is_undoing", models.BooleanField(default=False)),
                ("was_open", models.BooleanField()),
                ("second_reading", models.CharField(blank=True, max_length=16)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="correction",
            name="former_date",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="patient",
            name="key",
            field=triage.models.patients.MatchKeyField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="result",
            name="acquired_date",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="scan",
            name="future_birth_date",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="scan",
            name="future_date",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="scan",
            name="stated_birth_date",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="scan",
            name="stated_identifier",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="scan",
            name="stated_name",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="scan",
            name="withdrawn_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name="patient",
            index=models.Index(fields=["site", "key"], name="patient_by_key"),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(("withdrawn_at__isnull", False)),
                fields=["site", "id"],
                name="scan_withdrawn",
            ),
        ),
        migrations.AddField(
            model_name="withdrawal",
            name="made_by",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="withdrawal",
            name="scan",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="withdrawals",
                to="triage.scan",
            ),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
