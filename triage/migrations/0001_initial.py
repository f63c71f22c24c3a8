import django.contrib.auth.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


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
            ],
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
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("digest", models.CharField(max_length=64, unique=True)),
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
        migrations.AddField(
            model_name="patient",
            name="site",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="patients",
                to="triage.site",
            ),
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
        migrations.AddField(
            model_name="user",
            name="sites",
            field=models.ManyToManyField(related_name="users", to="triage.site"),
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
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="thresholds",
                        to="triage.scoringmodel",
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
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("file_name", models.TextField()),
                ("checksum", models.CharField(max_length=64)),
                ("size", models.BigIntegerField()),
                ("patient_identifier", models.TextField(blank=True)),
                ("each_image", models.BooleanField(default=False)),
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
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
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
        migrations.AddConstraint(
            model_name="score",
            constraint=models.UniqueConstraint(fields=("scan", "model"), name="one_score_a_model"),
        ),
        migrations.AddIndex(
            model_name="patient",
            index=models.Index(fields=["site", "identifier"], name="patient_by_identifier"),
        ),
        migrations.AddConstraint(
            model_name="patient",
            constraint=models.UniqueConstraint(
                condition=models.Q(("held", False), models.Q(("identifier", ""), _negated=True)),
                fields=("site", "identifier"),
                name="shared_identifiers_are_held",
            ),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(
                fields=["user", "action", "scan_ref", "created_at"], name="audit_recent_views"
            ),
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
            index=models.Index(fields=["pixels_checksum", "site"], name="scan_by_pixels"),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["reader", "id"], name="review_by_reader"),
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
