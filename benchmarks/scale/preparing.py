"""Migrates an installation, fills it if it is new, and prints what a benchmark must know of it."""

import json
import sys
from datetime import timedelta

import django
import numpy as np

django.setup()

from django.conf import settings
from django.core.management import call_command
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from benchmarks.scale import eyes, files, simulation
from triage import storage
from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.models import AuditEntry, Scan, Site, Tier, User
from triage.worklist import ordering
from triage.worklist.cursor import (
    Cursor,
    microseconds,
)


def credentials(user: User) -> tuple[str, str]:
    browser = Client()
    browser.force_login(user)
    return users.issue_token(COMMAND_LINE, user, days=1), browser.cookies["sessionid"].value


def routes(patterns: list, prefix: str = "/") -> list[str]:
    found = []
    for one in patterns:
        path, view = prefix + str(one.pattern), getattr(one.callback, "cls", None)
        if isinstance(one, URLResolver):
            found += routes(one.url_patterns, path)
        elif view is None or hasattr(view, "get"):
            found.append(path)
    return found


def deep_place() -> str:
    """Among the study's low scans that are still in time, after nearly all the rest."""
    low = Scan.objects.filter(site=eyes.STUDY, is_open=True, tier=Tier.LOW)
    scan = low.order_by("rank", "pk")[low.count() // 4]
    section = ordering.SECTIONS.index((ordering.Age.IN_TIME, (Tier.LOW,)))
    return str(Cursor(section, scan.rank, scan.pk, microseconds(timezone.now())))


def specimen(scan: Scan) -> dict[str, object]:
    """Noise of the scan's size, with one hot patch."""
    shape, model = (scan.slices, scan.rows, scan.columns), scan.score.model
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    maps = np.zeros(shape, np.float16)
    maps[:, 200:260, 200:300] = model.map_hot
    storage.save_maps(scan.score, maps)
    stacks = [files.pixels_name(storage.save_pixels(one)) for one in (pixels, pixels[:1])]
    made = {"model": model.digest, "files": [*stacks, files.names(scan.pk, model.digest)[-1]]}
    files.lend(settings.HOME, made, scan.pk)
    return made


def facts(count: int) -> dict[str, object]:
    simulated = Scan.objects.filter(pk__lte=count)
    read = simulated.filter(site=eyes.PROGRAMME, is_open=False, review__decision="abnormal")
    scan, waiting = read.earliest("pk"), simulated.filter(site=eyes.STUDY).latest("pk")
    now = simulated.latest("pk").received_at
    return {
        "now": now.timestamp(),
        "people": {user.username: credentials(user) for user in User.objects.all()},
        "routes": routes(get_resolver().url_patterns),
        "specimen": specimen(scan),
        "scan": scan.pk,
        "score": scan.score_id,
        "patient": scan.patient_id,
        "upload": scan.sources.get().upload_id,
        "identifier": waiting.patient.identifier,
        "name": waiting.patient.name[:6],
        "deep": deep_place(),
        "early_entry": AuditEntry.objects.latest("pk").pk // 4,
        "day": str(scan.received_at.date() + timedelta(100)),
        "year": str(now.date() - timedelta(365)),
    }


if __name__ == "__main__":
    count = int(sys.argv[1])
    call_command("migrate", verbosity=0)
    if not Site.objects.exists():
        simulation.populate(count, float(sys.argv[2]))
    print(json.dumps(facts(count)))
