"""Cohorts of scans with decisions, scored by a made-up model."""

from copy import copy
from dataclasses import replace

import numpy as np

from scoring.phantom import Finding
from scoring.volume import Identity
from tests.support.factories import MANIFEST, eye, make_scan, zipped
from tests.support.server import eventually
from triage.audit import COMMAND_LINE
from triage.grading import reviews
from triage.inference import registry

OTHER = replace(
    MANIFEST,
    name="Other",
    digest="1" * 64,
    volume_thresholds=replace(MANIFEST.volume_thresholds, flagged=800, borderline=400),
)


def use_model(site, manifest=MANIFEST):
    return site.activations.create(model=registry.register(manifest)).model


def decide(reader, scan, decision, **options):
    review = reviews.decide(reader, COMMAND_LINE, scan.pk, decision=decision, **options)
    scan.refresh_from_db()
    return review


def read_scan(reader, site, score, decision, **fields):
    scan = make_scan(site, score, **fields)
    decide(reader, scan, decision)
    return scan


def cohort(reader, site, patients=80, seed=0, **fields):
    """Every other patient is abnormal and scores about 6; the rest score about 2."""
    noise = np.random.default_rng(seed).normal(0, 0.9, patients)
    kinds = [(6, "abnormal"), (2, "normal")] * (patients // 2)
    return [
        read_scan(reader, site, float(centre + shift), decision, **fields)
        for (centre, decision), shift in zip(kinds, noise, strict=True)
    ]


def phantom_cohort(patients=60):
    """A zip of small synthetic eyes. A patient's id starts with the right decision."""
    eyes = []
    for number in range(patients):
        # Drawing an eye is slow, so six are drawn and each patient's is shifted sideways.
        shift, seed = divmod(number, 6)
        finding = list(Finding)[seed % 3] if seed % 2 else None
        drawn = eye(seed, finding)
        identity = Identity(f"{'abnormal' if finding else 'normal'}-{number}")
        pixels = np.pad(drawn.pixels, [(0, 0), (0, 0), (shift, 0)], "reflect")
        pixels = pixels[:, :, : drawn.pixels.shape[2]]
        eyes.append(replace(drawn, pixels=pixels, identity=identity))
    return zipped(*eyes)


def read_all(server, count):
    """Decide on each scan as its id says, with a second reader who agrees."""
    second = copy(server)
    second.token = server.add_user("second", "reader")

    def all_scored():
        scans = server.api("worklist/?limit=500")["results"]
        return len(scans) == count and all(scan["band"] for scan in scans) and scans

    for scan in eventually(all_scored):
        url, decision = f"scans/{scan['id']}/", {"decision": scan["patient_id"].split("-")[0]}
        server.api(f"{url}reviews/", decision)
        if server.api(url)["second_reading"]:
            second.api(f"{url}reviews/", decision | {"second_reading": True})


def newest_run(server):
    return server.api("models/")[0]["runs"][0]
