from datetime import timedelta
from typing import Any

from django.db import migrations, models
from django.utils import timezone


def mark_for_recount(apps: Any, _: object) -> None:
    """A stream's days were the server's, and are now its site's, which may be up to two away."""
    days, site_day = (
        apps.get_model("triage", "Day").objects,
        apps.get_model("triage", "ProgrammeDay"),
    )
    moved = days.exclude(stream__site__time_zone="").values_list("stream__site", "date")
    stale = {(site, day + timedelta(shift)) for site, day in moved for shift in range(-2, 3)}
    stale |= set(days.filter(is_stale=True).values_list("stream__site", "date"))
    site_day.objects.bulk_create(
        (site_day(site_id=site, date=day, changed_at=timezone.now()) for site, day in stale),
        update_conflicts=True,
        unique_fields=["site", "date"],
        update_fields=["changed_at"],
    )


class Migration(migrations.Migration):
    dependencies = [("triage", "0014_fault_codes_and_lowest_band")]

    operations = [
        migrations.RunPython(mark_for_recount, migrations.RunPython.noop),
        migrations.RemoveIndex("day", "day_stale"),
        migrations.RenameField("day", "is_stale", "needs_check"),
        migrations.AddIndex(
            "day",
            models.Index(
                fields=["stream"], condition=models.Q(needs_check=True), name="day_unchecked"
            ),
        ),
    ]
