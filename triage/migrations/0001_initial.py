import uuid

import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import triage.models.patients


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "username",
                    models.CharField(
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("reader", "Reader"),
                            ("senior", "Senior"),
                            ("uploader", "Uploader"),
                            ("auditor", "Auditor"),
                            ("admin", "Admin"),
                        ],
                        max_length=16,
                    ),
                ),
                ("is_active", models.BooleanField(default=True)),
                ("session_epoch", models.PositiveIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.TextField()),
                ("files", models.JSONField(default=dict)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ScoringModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("name", models.TextField()),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("map_cold", models.FloatField()),
                ("map_hot", models.FloatField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("time_zone", models.CharField(blank=True, max_length=64)),
                ("requires_totp", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("name", models.CharField(blank=True, max_length=100)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Patient",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("identifier", models.TextField(blank=True)),
                ("name", models.TextField(blank=True)),
                ("birth_date", models.DateField(blank=True, null=True)),
                ("held", models.BooleanField(default=False)),
                ("retired", models.BooleanField(default=False)),
                (
                    "merged_into",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="aliases",
                        to="triage.patient",
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="patients",
                        to="triage.site",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Resolution",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reason", models.TextField()),
                (
                    "became",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.patient",
                    ),
                ),
                (
                    "made_by",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="resolutions",
                        to="triage.patient",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("first", "First reading"),
                            ("second", "Second reading"),
                            ("arbitration", "Arbitration"),
                        ],
                        default="first",
                        max_length=16,
                    ),
                ),
                (
                    "decision",
                    models.CharField(
                        choices=[
                            ("abnormal", "Abnormal"),
                            ("normal", "Normal"),
                            ("ungradable", "Ungradable"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("urgent_referral", "Urgent referral"),
                            ("routine_referral", "Routine referral"),
                            ("recall", "Recall"),
                        ],
                        max_length=24,
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("drusen", "Drusen or dry AMD"),
                            ("fluid", "Fluid or oedema"),
                            ("detachment", "Detachment"),
                            ("atrophy", "Atrophy"),
                            ("membrane", "Membrane, traction or hole"),
                            ("normal_variant", "Normal variant"),
                            ("artefact", "Artefact"),
                            ("poor_signal", "Poor signal"),
                            ("movement", "Blink or movement"),
                            ("off_centre", "Off centre or cut off"),
                            ("other", "Other"),
                        ],
                        max_length=24,
                    ),
                ),
                ("seconds", models.FloatField(blank=True, null=True)),
                ("note", models.TextField(blank=True, max_length=4000)),
                (
                    "band",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("flagged", "Flagged"),
                            ("borderline", "Borderline"),
                            ("low", "Low"),
                            ("ungradable", "Ungradable"),
                        ],
                        max_length=16,
                    ),
                ),
                ("saw_model", models.BooleanField(default=True)),
                ("read_probability", models.FloatField()),
                (
                    "amends",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="amendment",
                        to="triage.review",
                    ),
                ),
                (
                    "reader",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reviews",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("slice", models.PositiveIntegerField()),
                (
                    "finding",
                    models.CharField(
                        choices=[
                            ("drusen", "Drusen"),
                            ("intraretinal_fluid", "Intraretinal fluid"),
                            ("subretinal_fluid", "Subretinal fluid"),
                            ("detachment", "Detachment"),
                            ("atrophy", "Atrophy"),
                            ("membrane", "Membrane"),
                            ("artefact", "Artefact"),
                            ("other", "Other"),
                        ],
                        max_length=24,
                    ),
                ),
                (
                    "tool",
                    models.CharField(
                        choices=[
                            ("box", "Box"),
                            ("brush", "Brush"),
                            ("heat", "Accepted from the heatmap"),
                        ],
                        max_length=8,
                    ),
                ),
                ("box", models.JSONField()),
                ("runs", models.JSONField(default=list)),
                (
                    "review",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="marks",
                        to="triage.review",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Scan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "eye",
                    models.CharField(
                        blank=True, choices=[("R", "Right"), ("L", "Left")], max_length=1
                    ),
                ),
                ("acquired_date", models.DateField(null=True)),
                ("acquired_time", models.TimeField(null=True)),
                ("device", models.TextField(blank=True)),
                ("non_macular", models.BooleanField(default=False)),
                ("slices", models.PositiveIntegerField()),
                ("rows", models.PositiveIntegerField()),
                ("columns", models.PositiveIntegerField()),
                ("row_mm", models.FloatField(null=True)),
                ("column_mm", models.FloatField(null=True)),
                ("slice_mm", models.FloatField(null=True)),
                ("pixels_checksum", models.CharField(max_length=64)),
                ("localizer_checksum", models.CharField(blank=True, max_length=64)),
                ("slice_lines", models.JSONField(default=list)),
                ("study_uid", models.TextField(blank=True)),
                ("series_uid", models.TextField(blank=True)),
                ("known_label", models.TextField(blank=True)),
                (
                    "completeness",
                    models.CharField(
                        blank=True,
                        choices=[
                            (
                                "uncounted",
                                "The slices were sent one by one, and do not say how many there are. Check the count.",
                            ),
                            (
                                "interrupted",
                                "The transfer broke off, so slices may be missing. Send it again.",
                            ),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "band",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("flagged", "Flagged"),
                            ("borderline", "Borderline"),
                            ("low", "Low"),
                            ("ungradable", "Ungradable"),
                        ],
                        max_length=16,
                    ),
                ),
                ("failure", models.TextField(blank=True)),
                (
                    "tier",
                    models.PositiveSmallIntegerField(
                        choices=[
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
                ("rank", models.FloatField(default=0)),
                ("read_probability", models.FloatField(default=1)),
                ("is_open", models.BooleanField(default=True)),
                ("closed_at", models.DateTimeField(null=True)),
                ("closed_unread_at", models.DateTimeField(null=True)),
                (
                    "second_reading",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("wanted", "Wanted"),
                            ("agreed", "Agreed"),
                            ("disputed", "Disputed"),
                            ("arbitrated", "Arbitrated"),
                        ],
                        max_length=16,
                    ),
                ),
                ("second_chance", models.FloatField(null=True)),
                ("is_outdated", models.BooleanField(default=False)),
                (
                    "first_band",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("flagged", "Flagged"),
                            ("borderline", "Borderline"),
                            ("low", "Low"),
                            ("ungradable", "Ungradable"),
                        ],
                        max_length=16,
                    ),
                ),
                ("version", models.PositiveIntegerField(default=1)),
                ("reserved_until", models.DateTimeField(null=True)),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="scans",
                        to="triage.patient",
                    ),
                ),
                (
                    "reserved_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "review",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.review",
                    ),
                ),
                (
                    "superseded_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="supersedes",
                        to="triage.scan",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="review",
            name="scan",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="reviews",
                to="triage.scan",
            ),
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reason", models.TextField()),
                ("former_eye", models.CharField(blank=True, max_length=1)),
                (
                    "made_by",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "former_patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.patient",
                    ),
                ),
                (
                    "scan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="corrections",
                        to="triage.scan",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Score",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("value", models.FloatField()),
                ("burden", models.FloatField()),
                ("worst_slice", models.PositiveIntegerField()),
                ("reason", models.TextField(blank=True)),
                ("slice_scores", models.JSONField()),
                ("slice_burdens", models.JSONField()),
                ("slice_faults", models.JSONField()),
                ("is_catch_up", models.BooleanField(default=False)),
                (
                    "scan",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="scores",
                        to="triage.scan",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="scores",
                        to="triage.scoringmodel",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="scan",
            name="first_score",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="triage.score",
            ),
        ),
        migrations.AddField(
            model_name="scan",
            name="score",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="triage.score",
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="score",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="reviews",
                to="triage.score",
            ),
        ),
        migrations.AddField(
            model_name="scan",
            name="site",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="scans",
                to="triage.site",
            ),
        ),
        migrations.CreateModel(
            name="ProgrammeDay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("date", models.DateField()),
                ("changed_at", models.DateTimeField(null=True)),
                ("totals", models.JSONField(default=dict)),
                (
                    "site",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="triage.site",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LearningRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("effort", models.FloatField(default=1)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("cancelled", "Cancelled"),
                            ("failed", "Failed"),
                        ],
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("stage", models.TextField(blank=True)),
                ("step", models.PositiveIntegerField(default=0)),
                ("steps", models.PositiveIntegerField(default=0)),
                ("alive_until", models.DateTimeField(null=True)),
                ("message", models.TextField(blank=True)),
                ("is_no_worse", models.BooleanField(default=False)),
                ("report", models.JSONField(default=dict)),
                (
                    "started_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "candidate",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="triage.scoringmodel",
                    ),
                ),
                (
                    "compared_with",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.scoringmodel",
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="triage.site",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FollowUp",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "need",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (10, "Urgent referral"),
                            (20, "Abnormal, no outcome"),
                            (30, "Routine referral"),
                            (40, "Repeat scan"),
                            (50, "Recall"),
                        ]
                    ),
                ),
                ("due", models.DateField()),
                ("acted_at", models.DateTimeField(null=True)),
                ("note", models.TextField(blank=True)),
                (
                    "acted_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "scan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="follow_ups",
                        to="triage.scan",
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.site",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.CharField(max_length=150)),
                ("address", models.CharField(blank=True, max_length=64)),
                ("action", models.CharField(max_length=40)),
                ("patient_ref", models.BigIntegerField(null=True)),
                ("scan_ref", models.BigIntegerField(null=True)),
                ("upload_ref", models.BigIntegerField(null=True)),
                ("model_digest", models.CharField(blank=True, max_length=64)),
                ("threshold_ref", models.BigIntegerField(null=True)),
                ("details", models.JSONField(default=dict)),
                ("position", models.BigIntegerField(null=True, unique=True)),
                ("digest", models.CharField(blank=True, max_length=64)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.site",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "audit entries",
            },
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("patient_ref", models.BigIntegerField()),
                (
                    "split",
                    models.CharField(
                        choices=[
                            ("training", "Training"),
                            ("calibration", "Calibration"),
                            ("test", "Test"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "scan",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignment",
                        to="triage.scan",
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.site",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Activation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "activated_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="activations",
                        to="triage.scoringmodel",
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="activations",
                        to="triage.site",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="user",
            name="sites",
            field=models.ManyToManyField(related_name="users", to="triage.site"),
        ),
        migrations.CreateModel(
            name="Stream",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("device", models.TextField(blank=True)),
                ("device_digest", models.CharField(max_length=64)),
                (
                    "kind",
                    models.CharField(
                        choices=[("bscan", "Single B-scan"), ("volume", "Volume")], max_length=8
                    ),
                ),
                ("baseline_from", models.DateField(null=True)),
                ("drift", models.TextField(blank=True)),
                (
                    "site",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="streams",
                        to="triage.site",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="scan",
            name="stream",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="scans",
                to="triage.stream",
            ),
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("rule", models.CharField(max_length=16)),
                ("target_ppv", models.FloatField()),
                ("target_sensitivity", models.FloatField()),
                ("flagged", models.FloatField(null=True)),
                ("borderline", models.FloatField(null=True)),
                ("explanation", models.TextField(blank=True)),
                ("reviews", models.PositiveIntegerField()),
                ("abnormal", models.PositiveIntegerField()),
                ("patients", models.PositiveIntegerField()),
                ("last_scan_ref", models.BigIntegerField()),
                ("report", models.JSONField()),
                (
                    "requested_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="proposals",
                        to="triage.stream",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Day",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("date", models.DateField()),
                ("is_stale", models.BooleanField(default=True)),
                ("scans", models.PositiveIntegerField(default=0)),
                ("flagged", models.PositiveIntegerField(default=0)),
                ("ungradable", models.PositiveIntegerField(default=0)),
                ("confirmed", models.PositiveIntegerField(default=0)),
                ("rejected", models.PositiveIntegerField(default=0)),
                ("scores", models.JSONField(default=dict)),
                (
                    "stream",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="days",
                        to="triage.stream",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Threshold",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "kind",
                    models.CharField(
                        choices=[("bscan", "Single B-scan"), ("volume", "Volume")], max_length=8
                    ),
                ),
                ("device", models.TextField(null=True)),
                ("flagged", models.FloatField()),
                ("borderline", models.FloatField()),
                ("is_calibrated", models.BooleanField(default=False)),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="thresholds",
                        to="triage.scoringmodel",
                    ),
                ),
                (
                    "proposal",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.proposal",
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.threshold",
                    ),
                ),
                (
                    "set_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="thresholds",
                        to="triage.site",
                    ),
                ),
                (
                    "undoes",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.threshold",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="scan",
            name="threshold",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="triage.threshold",
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="threshold",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="reviews",
                to="triage.threshold",
            ),
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("number", models.PositiveIntegerField()),
                ("uuid", models.UUIDField(default=uuid.uuid4)),
                ("study_uid", models.CharField(max_length=64)),
                ("identifier", models.TextField(blank=True)),
                ("name", models.TextField(blank=True)),
                ("birth_date", models.DateField(null=True)),
                (
                    "eye",
                    models.CharField(
                        blank=True, choices=[("R", "Right"), ("L", "Left")], max_length=1
                    ),
                ),
                ("is_preliminary", models.BooleanField()),
                (
                    "band",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("flagged", "Flagged"),
                            ("borderline", "Borderline"),
                            ("low", "Low"),
                            ("ungradable", "Ungradable"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.patient",
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.result",
                    ),
                ),
                (
                    "review",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.review",
                    ),
                ),
                (
                    "scan",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="results",
                        to="triage.scan",
                    ),
                ),
                (
                    "score",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.score",
                    ),
                ),
                (
                    "threshold",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.threshold",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="proposal",
            name="present",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="triage.threshold"
            ),
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.TextField(blank=True)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("file_name", models.TextField()),
                ("checksum", models.CharField(max_length=64)),
                ("size", models.BigIntegerField()),
                ("is_erased", models.BooleanField(default=False)),
                ("patient_identifier", models.TextField(blank=True)),
                ("each_image", models.BooleanField(default=False)),
                ("fingerprint", models.CharField(blank=True, db_index=True, max_length=64)),
                ("place", models.TextField(blank=True)),
                ("manifest", models.JSONField(default=list)),
                ("completeness", models.JSONField(default=dict)),
                ("series_key", models.CharField(blank=True, max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting to be read"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("warning", models.TextField(blank=True)),
                ("needs_attention", models.BooleanField(default=False)),
                (
                    "site",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="uploads",
                        to="triage.site",
                    ),
                ),
                (
                    "uploaded_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ReceivedObject",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sender", models.CharField(max_length=16)),
                ("association", models.UUIDField()),
                ("released", models.BooleanField(default=False)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("patient_identifier", models.TextField(blank=True)),
                ("study_uid", models.CharField(blank=True, max_length=64)),
                ("series_uid", models.CharField(blank=True, max_length=64)),
                ("slot", models.CharField(blank=True, max_length=64)),
                ("is_slice", models.BooleanField(default=False)),
                ("is_counted", models.BooleanField(default=False)),
                ("file", models.CharField(max_length=100)),
                (
                    "site",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="triage.site",
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="triage.upload",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "priority",
                    models.PositiveSmallIntegerField(
                        choices=[(10, "Clinic"), (20, "Bulk")], default=10
                    ),
                ),
                ("batch", models.CharField(blank=True, max_length=64)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "scan",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="job",
                        to="triage.scan",
                    ),
                ),
                (
                    "upload",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="job",
                        to="triage.upload",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UploadItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("position", models.PositiveIntegerField()),
                ("name", models.TextField(blank=True)),
                (
                    "result",
                    models.CharField(
                        choices=[
                            ("imported", "Imported"),
                            ("duplicate", "Duplicate"),
                            ("skipped", "Skipped"),
                            ("refused", "Refused"),
                        ],
                        max_length=16,
                    ),
                ),
                ("message", models.TextField(blank=True)),
                ("checksums", models.JSONField(default=list)),
                ("conflicts", models.BooleanField(default=False)),
                (
                    "scan",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sources",
                        to="triage.scan",
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="triage.upload",
                    ),
                ),
            ],
            options={
                "ordering": ("position",),
            },
        ),
        migrations.CreateModel(
            name="Workflow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("double_reading", models.BooleanField(default=False)),
                (
                    "normal_sample_percent",
                    models.PositiveSmallIntegerField(
                        default=10,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                ("hide_model", models.BooleanField(default=False)),
                (
                    "low_sample_percent",
                    models.PositiveSmallIntegerField(
                        default=10,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                (
                    "flagged_hours",
                    models.PositiveSmallIntegerField(
                        default=24,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(8760),
                        ],
                    ),
                ),
                (
                    "borderline_hours",
                    models.PositiveSmallIntegerField(
                        default=72,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(8760),
                        ],
                    ),
                ),
                (
                    "low_hours",
                    models.PositiveSmallIntegerField(
                        default=168,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(8760),
                        ],
                    ),
                ),
                (
                    "urgent_referral_days",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1825),
                        ],
                    ),
                ),
                (
                    "routine_referral_days",
                    models.PositiveSmallIntegerField(
                        default=14,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1825),
                        ],
                    ),
                ),
                (
                    "repeat_scan_days",
                    models.PositiveSmallIntegerField(
                        default=28,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1825),
                        ],
                    ),
                ),
                (
                    "recall_days",
                    models.PositiveSmallIntegerField(
                        default=180,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1825),
                        ],
                    ),
                ),
                ("closes_low", models.BooleanField(default=False)),
                ("suspension", models.TextField(blank=True)),
                ("closing_since", models.DateTimeField(null=True)),
                ("newest_stream_ref", models.BigIntegerField(default=0)),
                ("cleared", models.JSONField(default=dict)),
                ("misses_checked", models.PositiveIntegerField(default=0)),
                (
                    "site",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="triage.site",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("content", models.JSONField()),
                (
                    "reader",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drafts",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "scan",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drafts",
                        to="triage.scan",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("scan", "reader"), name="one_draft_each")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="score",
            constraint=models.UniqueConstraint(fields=("scan", "model"), name="one_score_a_model"),
        ),
        migrations.AddConstraint(
            model_name="programmeday",
            constraint=models.UniqueConstraint(fields=("site", "date"), name="one_programme_day"),
        ),
        migrations.AddIndex(
            model_name="patient",
            index=models.Index(fields=["site", "identifier"], name="patient_by_identifier"),
        ),
        migrations.AddIndex(
            model_name="patient",
            index=models.Index(
                models.F("site"),
                triage.models.patients.Folded("identifier"),
                name="patient_id_search",
            ),
        ),
        migrations.AddIndex(
            model_name="patient",
            index=models.Index(
                models.F("site"), triage.models.patients.Folded("name"), name="patient_name_search"
            ),
        ),
        migrations.AddIndex(
            model_name="patient",
            index=models.Index(
                condition=models.Q(("held", True)), fields=["site", "id"], name="patient_held"
            ),
        ),
        migrations.AddConstraint(
            model_name="learningrun",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ("waiting", "running"))),
                fields=("site",),
                name="one_run_at_a_time",
            ),
        ),
        migrations.AddIndex(
            model_name="followup",
            index=models.Index(
                condition=models.Q(("acted_at", None)),
                fields=["site", "need", "due", "id"],
                name="follow_up_outstanding",
            ),
        ),
        migrations.AddIndex(
            model_name="followup",
            index=models.Index(
                condition=models.Q(("acted_at__isnull", False)),
                fields=["site", "acted_at"],
                name="follow_up_done",
            ),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(
                fields=["user", "action", "scan_ref", "created_at"], name="audit_recent_views"
            ),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["patient_ref"], name="audit_by_patient"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["scan_ref"], name="audit_by_scan"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["upload_ref", "action"], name="audit_by_upload"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["action", "id"], name="audit_by_action"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["actor", "id"], name="audit_by_actor"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["created_at"], name="audit_by_time"),
        ),
        migrations.AddConstraint(
            model_name="stream",
            constraint=models.UniqueConstraint(
                fields=("site", "device_digest", "kind"), name="one_stream"
            ),
        ),
        migrations.AddIndex(
            model_name="day",
            index=models.Index(
                condition=models.Q(("is_stale", True)), fields=["date"], name="day_stale"
            ),
        ),
        migrations.AddConstraint(
            model_name="day",
            constraint=models.UniqueConstraint(fields=("stream", "date"), name="one_day"),
        ),
        migrations.AddConstraint(
            model_name="threshold",
            constraint=models.UniqueConstraint(
                condition=models.Q(("site", None)),
                fields=("model", "kind"),
                name="one_starting_threshold",
            ),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(("is_open", True)),
                fields=["site", "tier", "rank", "id"],
                name="scan_reading_order",
            ),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(("is_open", True)),
                fields=["site", "tier", "received_at", "id"],
                name="scan_deadline_order",
            ),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(("is_open", True)),
                fields=["stream", "tier", "rank", "id"],
                name="scan_device_reading_order",
            ),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(("is_open", True)),
                fields=["stream", "tier", "received_at", "id"],
                name="scan_device_deadline_order",
            ),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(
                    ("closed_unread_at__isnull", False), ("is_open", False), ("review", None)
                ),
                fields=["site", "id"],
                name="scan_closed_unread",
            ),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(("closed_unread_at", None), ("read_probability__lt", 1)),
                fields=["stream", "received_at"],
                name="scan_sampled",
            ),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(fields=["pixels_checksum", "site"], name="scan_by_pixels"),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(fields=["series_uid", "site"], name="scan_by_series"),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(fields=["stream", "received_at"], name="scan_by_day"),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(("is_open", True)), fields=["stream", "id"], name="scan_unread"
            ),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(("is_outdated", True)),
                fields=["site", "tier", "rank"],
                name="scan_outdated",
            ),
        ),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(("second_reading", "wanted")),
                fields=["site", "id"],
                name="scan_second_reading",
            ),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["reader", "id"], name="review_by_reader"),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.UniqueConstraint(fields=("scan", "number"), name="one_result_each"),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(fields=["site", "id"], name="upload_by_site"),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(fields=["site", "state", "id"], name="upload_by_state"),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(
                condition=models.Q(("needs_attention", True)),
                fields=["site", "id"],
                name="upload_needing_attention",
            ),
        ),
        migrations.AddIndex(
            model_name="receivedobject",
            index=models.Index(fields=["site", "study_uid"], name="received_by_study"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["priority", "due_at"], name="job_order"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["batch", "priority", "due_at"], name="job_order_in_batch"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("scan__isnull", False), ("upload__isnull", True)),
                    models.Q(("scan__isnull", True), ("upload__isnull", False)),
                    _connector="OR",
                ),
                name="job_has_one_subject",
            ),
        ),
        migrations.AddConstraint(
            model_name="uploaditem",
            constraint=models.UniqueConstraint(
                fields=("upload", "position"), name="one_item_a_position"
            ),
        ),
    ]
