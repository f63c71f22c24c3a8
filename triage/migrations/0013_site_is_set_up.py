from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("triage", "0012_job_kinds_and_leases")]

    operations = [
        # Sites from before the checklist are already in use, so only new ones get it.
        migrations.AddField("site", "is_set_up", models.BooleanField(default=True)),
        migrations.AlterField("site", "is_set_up", models.BooleanField(default=False)),
    ]
