"""Work that was waiting or running before an upgrade carries on after it."""

from datetime import UTC, date, datetime, timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from tests.support.backups import released_backup
from triage.core import jobs
from triage.feedback import learning, monitoring
from triage.models import Export, Job, LearningRun, Site, Stream
from triage.operations import installation
from triage.operations.backup import layout, restore
from triage.reports import daily_totals, export_queue

RELEASE = ("triage", "0007_scan_rejected_flag")


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_jobs_exports_runs_and_totals_carry_on(new_place, engine, tmp_path, monkeypatch):
    with new_place(engine).entered():
        restore.restore(layout.read(released_backup(tmp_path / "released")), pytest.fail)
        call_command("migrate", *RELEASE, verbosity=0)
        apps = MigrationLoader(connection).project_state(RELEASE).apps

        def old(name):
            return apps.get_model("triage", name).objects

        site, user, now = old("Site").first(), old("User").first(), timezone.now()
        old("Job").all().delete()
        old("Job").create(upload=old("Upload").first())
        old("Job").create(scan=old("Scan").first(), attempts=1, holder="gone:1:1:0", due_at=now)
        ordered = {"site": site, "user": user}
        old("Export").create(**ordered)
        old("Export").create(**ordered, state="running", attempts=1, held_until=now)
        kept = old("Export").create(**ordered, state="failed", held_until=now + timedelta(1))
        old("LearningRun").all().delete()
        old("LearningRun").create(site=site, started_by=user, state="running", alive_until=now)

        stream = old("Scan").exclude(stream=None).first().stream
        old("Day").all().delete()
        old("ProgrammeDay").all().delete()
        arrivals = old("Scan").filter(stream=stream)
        arrivals.update(received_at=datetime(2026, 3, 1, 23, tzinfo=UTC))
        count = arrivals.count()
        old("Day").create(stream=stream, date=date(2026, 3, 1), is_stale=False, scans=count)
        old("Site").update(time_zone="Asia/Tokyo")

        installation.prepare()

        daily_totals.days(Site.objects.get(pk=stream.site_id), date.min, date.max)
        periods = monitoring.periods(Stream.objects.get(pk=stream.pk))
        assert [(one.start, one.scans) for one in periods] == [(date(2026, 3, 2), count)]

        assert {jobs.claim().kind for _ in Job.objects.all()} == {"decode", "score"}
        assert [export_queue.claim().attempts for _ in range(2)] == [1, 2]
        assert Export.objects.get(pk=kept.pk).kept_until == kept.held_until
        learned = []
        monkeypatch.setattr(learning, "_learn", learned.append)
        learning.fail_abandoned()
        learning.run_next()
        assert learned == [LearningRun.objects.get()]
