"""Fills an installation as a clinic would, and prints what its API then answers.

This runs on the released code, so its imports are that release's and must not follow a move.
"""

import io
import json
import sys
from pathlib import Path
from zipfile import ZipFile

import django
import numpy as np

django.setup()

from django.conf import settings
from django.test import Client
from tests.factories import eye, give_score, make_user, receive, run_jobs, zipped

from scoring.assessment import Fault
from scoring.phantom import Finding
from scoring.volume import Identity
from triage import accounts, installation, learning, pipeline, storage
from triage.audit import COMMAND_LINE
from triage.models import LearningRun, Scan, Site, Upload

installation.prepare()
settings.ALLOWED_HOSTS = ["testserver"]
site = Site.objects.get()
tokens = {
    name: accounts.issue_token(COMMAND_LINE, make_user(name, role, site))
    for name, role in [("admin", "admin"), ("first", "reader"), ("second", "reader")]
}


def call(user, path, **body):
    client = Client(headers={"Authorization": f"Bearer {tokens[user]}"})
    url = f"/api/v1/{path}"
    response = client.post(url, body, "application/json") if body else client.get(url)
    assert response.status_code < 300, (path, response.content)
    return response


def decide(user, scan, decision, **more):
    call(user, f"scans/{scan.pk}/reviews/", decision=decision, **more)


def real_eye(name):
    (folder,) = Path(sys.argv[1]).glob(f"heyex-xml/*/{name}")
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for path in folder.iterdir():
            archive.write(path, path.name)
    upload = receive(site, content.getvalue(), patient_id=name)
    run_jobs()
    return upload.items.get().scan


def synthetic_eye(number):
    """Drawing an eye is slow, so two are drawn and each patient's is shifted in depth."""
    shift, is_sick = divmod(number, 2)
    drawn = (is_sick, Finding.SUBRETINAL_FLUID if is_sick else None)
    identity = Identity(f"{'abnormal' if is_sick else 'normal'}-{number}")
    return eye(*drawn, identity=identity, pixels=np.roll(eye(*drawn).pixels, shift - 15, axis=1))


receive(site, zipped(*map(synthetic_eye, range(60))))
run_jobs()
for scan in Scan.objects.select_related("patient"):
    decision = scan.patient.identifier.split("-")[0]
    decide("first", scan, decision)
    if Scan.objects.get(pk=scan.pk).second_reading:
        decide("second", scan, decision, second_reading=True)
call("admin", f"sites/{site.pk}/runs/", effort=0.01)
learning.run_next()
learned = LearningRun.objects.get().candidate
# So brief a run need not be good enough to be offered.
site.activations.create(model=learned)

sick, healthy, disputed = map(real_eye, ["amd-1", "healthy-1", "healthy-2"])
box = {"slice": 24, "finding": "drusen", "tool": "box", "box": [120, 180, 64, 30]}
decide("first", sick, "abnormal", outcome="routine_referral", reason="drusen", marks=[box])
call("admin", f"scans/{sick.pk}/result.pdf")
decide("first", sick, "abnormal", outcome="urgent_referral", note="Fluid too", marks=[box])
call("admin", f"scans/{sick.pk}/result.pdf")
call("admin", f"scans/{healthy.pk}/corrections/", eye="", reason="Not recorded")
call("admin", f"sites/{site.pk}/workflow/", double_reading=True)
decide("first", disputed, "abnormal", outcome="recall")
decide("second", disputed, "normal")

blank = eye(70, identity=Identity("blank"))
receive(site, zipped(eye(70, identity=blank.identity, pixels=blank.pixels * 0)))
run_jobs()
unflattened = Scan.objects.get(pk=healthy.pk)
unflattened.pk = unflattened.score = unflattened.first_score = None
unflattened.save()
manifest = learning.bundles.scorer(learned.digest).manifest
give_score(unflattened, -1, manifest=manifest, fault=f"{Fault.NOT_FLATTENED}.")
storage.save_maps(unflattened.scores.get(), np.zeros((49, 496, 512), "float16"))

# One scan waits to be scored, and one upload to be read.
receive(site, zipped(eye(71, identity=Identity("unscored"))))
pipeline.run_next(scan=None)
receive(site, zipped(eye(72, identity=Identity("unread"))))

scans = [scan.pk for scan in Scan.objects.all()]
paths = [
    *(f"scans/{pk}/" for pk in scans),
    *(f"uploads/{upload.pk}/" for upload in Upload.objects.all()),
    *(f"scans/{sick.pk}/results/", f"scans/{healthy.pk}/corrections/", "worklist/", "failsafe/"),
    *("workflows/", "models/", f"sites/{site.pk}/programme/"),
]
answers = {path: call("admin", path).json() for path in paths}
print(json.dumps({"token": tokens["admin"], "answers": answers, "sick": sick.pk}))
