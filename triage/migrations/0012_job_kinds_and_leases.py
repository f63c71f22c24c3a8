from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


def carry_on(apps: Any, _: object) -> None:
    apps.get_model("triage", "Job").objects.filter(upload__isnull=False).update(kind="decode")
    # The upgrade stopped its worker. Running jobs and exports are retried anyway.
    runs = apps.get_model("triage", "LearningRun").objects
    runs.filter(state="running").update(state="waiting", stage="", step=0, steps=0)


class Migration(migrations.Migration):
    dependencies = [
        ("triage", "0011_discontinuous_scans"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="job",
            name="job_has_one_subject",
        ),
        migrations.RenameField("export", "held_until", "kept_until"),
        migrations.RemoveField(
            model_name="learningrun",
            name="alive_until",
        ),
        migrations.AddField(
            model_name="export",
            name="due_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="export",
            name="holder",
            field=models.CharField(blank=True, db_default="", default="", max_length=100),
        ),
        migrations.AddField(
            model_name="job",
            name="kind",
            field=models.CharField(
                choices=[("decode", "Decode"), ("score", "Score")], default="score", max_length=16
            ),
        ),
        migrations.AddField(
            model_name="learningrun",
            name="attempts",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="learningrun",
            name="due_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="learningrun",
            name="holder",
            field=models.CharField(blank=True, db_default="", default="", max_length=100),
        ),
        migrations.AlterField(
            model_name="job",
            name="scan",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="jobs",
                related_query_name="job",
                to="triage.scan",
            ),
        ),
        migrations.RunPython(carry_on, migrations.RunPython.noop),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("scan", "kind"), name="one_job_of_a_kind"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("kind", "decode"), ("scan", None), ("upload__isnull", False)),
                    models.Q(
                        models.Q(("kind", "decode"), _negated=True),
                        ("scan__isnull", False),
                        ("upload", None),
                    ),
                    _connector="OR",
                ),
                name="job_has_one_subject",
            ),
        ),
    ]
