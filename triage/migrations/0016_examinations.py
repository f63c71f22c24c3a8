import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models

RENAMED = {
    "detachment": {"finding": "pigment_epithelial_detachment"},
    # It also stood for traction and holes, so no one finding can take its place.
    "membrane": {"finding": "other", "former_finding": "membrane"},
}


def rename_marks(apps: Apps, _: object) -> None:
    marks, drafts = (apps.get_model("triage", name).objects for name in ("Mark", "Draft"))
    for old, new in RENAMED.items():
        marks.filter(finding=old).update(**new)
    for pk, content in list(drafts.values_list("pk", "content")):
        renamed = [mark | RENAMED.get(mark["finding"], {}) for mark in content.get("marks", [])]
        drafts.filter(pk=pk).update(content=content | {"marks": renamed})


def shorten_urgent_deadlines(apps: Apps, _: object) -> None:
    workflows = apps.get_model("triage", "Workflow").objects
    hours = models.F("flagged_hours")
    workflows.filter(urgent_hours__gt=hours).update(urgent_hours=hours)


class Migration(migrations.Migration):
    dependencies = [
        ("triage", "0015_one_count_of_daily_totals"),
    ]

    operations = [
        migrations.CreateModel(
            name="MeasurementEdit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("fovea", models.JSONField(null=True)),
                ("right_eye_thickness", models.JSONField(null=True)),
                ("volumes_nl", models.JSONField(null=True)),
                ("lines", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="RefittedHeads",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("examiner", models.CharField(max_length=64)),
                ("weights", models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name="mark",
            name="former_finding",
            field=models.CharField(
                blank=True,
                choices=[("membrane", "Membrane, traction or hole")],
                db_default="",
                default="",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="scan",
            name="device_thickness",
            field=models.JSONField(null=True),
        ),
        # AddField alone would have SQLite copy the table and rebuild its indexes.
        migrations.RunSQL(
            "ALTER TABLE triage_scan ADD COLUMN examination_state varchar(8) DEFAULT 'due' NOT NULL",
            "ALTER TABLE triage_scan DROP COLUMN examination_state",
            state_operations=[
                migrations.AddField(
                    model_name="scan",
                    name="examination_state",
                    field=models.CharField(
                        blank=True,
                        choices=[("due", "Not yet measured"), ("failed", "Could not be measured")],
                        db_default="due",
                        default="",
                        max_length=8,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="scan",
            name="urgent_rank",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="workflow",
            name="urgent_hours",
            field=models.PositiveSmallIntegerField(
                default=4,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(8760),
                ],
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.CharField(
                choices=[("decode", "Decode"), ("score", "Score"), ("examine", "Examine")],
                default="score",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="mark",
            name="finding",
            field=models.CharField(
                choices=[
                    ("drusen", "Drusen"),
                    ("intraretinal_fluid", "Intraretinal fluid"),
                    ("subretinal_fluid", "Subretinal fluid"),
                    ("pigment_epithelial_detachment", "Pigment epithelial detachment"),
                    ("atrophy", "Atrophy"),
                    ("epiretinal_membrane", "Epiretinal membrane"),
                    ("artefact", "Artefact"),
                    ("other", "Other"),
                    ("subretinal_material", "Subretinal material"),
                    ("macular_hole", "Macular hole"),
                    ("vitreomacular_traction", "Vitreomacular traction"),
                ],
                max_length=32,
            ),
        ),
        migrations.AlterField(
            model_name="review",
            name="reason",
            field=models.CharField(
                blank=True,
                choices=[
                    ("intraretinal_fluid", "Intraretinal fluid"),
                    ("subretinal_fluid", "Subretinal fluid"),
                    ("subretinal_material", "Subretinal material"),
                    ("pigment_epithelial_detachment", "Pigment epithelial detachment"),
                    ("drusen", "Drusen or dry AMD"),
                    ("atrophy", "Atrophy"),
                    ("epiretinal_membrane", "Epiretinal membrane"),
                    ("macular_hole", "Macular hole"),
                    ("vitreomacular_traction", "Vitreomacular traction"),
                    ("fluid", "Fluid or oedema"),
                    ("detachment", "Detachment"),
                    ("membrane", "Membrane, traction or hole"),
                    ("normal_variant", "Normal variant"),
                    ("artefact", "Artefact"),
                    ("poor_signal", "Poor signal"),
                    ("movement", "Blink or movement"),
                    ("off_centre", "Off centre or cut off"),
                    ("other", "Other"),
                ],
                max_length=32,
            ),
        ),
        migrations.AlterField(
            model_name="scan",
            name="tier",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (3, "Urgent"),
                    (5, "Readers disagree"),
                    (7, "Second reading"),
                    (10, "Flagged"),
                    (20, "Ungradable or failed"),
                    (30, "Borderline"),
                    (40, "Low"),
                    (50, "Not yet scored"),
                ],
                default=50,
            ),
        ),
        migrations.CreateModel(
            name="Examination",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("fovea", models.JSONField(null=True)),
                ("right_eye_thickness", models.JSONField(null=True)),
                ("volumes_nl", models.JSONField(null=True)),
                ("examiner", models.CharField(max_length=64)),
                ("findings", models.JSONField()),
                ("suspected", models.JSONField()),
                ("urgency", models.FloatField()),
                ("urgent", models.BooleanField()),
                ("slice_findings", models.JSONField()),
                ("slice_urgencies", models.JSONField()),
                ("shows_centre", models.BooleanField(null=True)),
                (
                    "scan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="examinations",
                        to="triage.scan",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="review",
            name="examination",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="triage.examination",
            ),
        ),
        migrations.AddField(
            model_name="scan",
            name="examination",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="triage.examination",
            ),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(("is_open", True), ("urgent_rank__isnull", False)),
                fields=["site", "tier", "urgent_rank", "id"],
                name="scan_urgent_order",
            ),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(("is_open", True), ("urgent_rank__isnull", False)),
                fields=["stream", "tier", "urgent_rank", "id"],
                name="scan_device_urgent_order",
            ),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(("examination_state", "due")),
                fields=["review", "is_open", "id"],
                name="scan_unexamined",
            ),
        ),
        migrations.AddField(
            model_name="measurementedit",
            name="examination",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="edits",
                to="triage.examination",
            ),
        ),
        migrations.AddField(
            model_name="measurementedit",
            name="grader",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="measurementedit",
            name="scan",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="edits", to="triage.scan"
            ),
        ),
        migrations.AddField(
            model_name="refittedheads",
            name="model",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="triage.scoringmodel",
            ),
        ),
        migrations.AddField(
            model_name="refittedheads",
            name="run",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="heads",
                to="triage.learningrun",
            ),
        ),
        migrations.AddField(
            model_name="refittedheads",
            name="site",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="refitted_heads",
                to="triage.site",
            ),
        ),
        migrations.AddField(
            model_name="examination",
            name="heads",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="triage.refittedheads",
            ),
        ),
        migrations.RunPython(rename_marks, migrations.RunPython.noop),
        migrations.RunPython(shorten_urgent_deadlines, migrations.RunPython.noop),
    ]
