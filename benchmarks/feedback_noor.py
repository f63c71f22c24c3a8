"""Does learning from decisions help at a new hospital?

    OCT_TRIAGE_DATA=... python -m benchmarks.feedback_noor

The first 60% of each class's number range goes through a real installation as uploads, with the
data set's labels as decisions. The rest is only measured. Neighbouring numbers are often one eye,
so each run of numbers is given one patient id.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from scoring import metrics
from scoring.labelled import Source, list_sources, read_source
from scoring.scorer import Scorer
from tests.support.server import Server, eventually

FED_SHARE = 0.6
PATIENTS_A_CLASS = 40


def split(sources: list[Source]) -> tuple[list[tuple[Source, str]], list[Source]]:
    """What is fed, each with a patient id, and the rest."""
    fed, rest = [], []
    for label in sorted({source.label for source in sources}):
        numbers = {one: int(one.path.stem.split("_")[-1]) for one in sources if one.label == label}
        first, last = min(numbers.values()), max(numbers.values())
        for source, number in numbers.items():
            place = (number - first) / (last - first) / FED_SHARE
            if place < 1:
                fed.append((source, f"{label}-{int(place * PATIENTS_A_CLASS)}"))
            else:
                rest.append(source)
    return fed, rest


@contextmanager
def installation() -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder, "home"), {"DATABASE_URL": "", "CELERY_BROKER_URL": ""})
        try:
            server.start()
            server.token = server.add_token()
            yield server
        finally:
            server.stop()


def feed(server: Server, fed: list[tuple[Source, str]]) -> None:
    second = copy(server)
    second.token = server.run("user", "add", "second", "--role=reader", "--token").split()[-1]
    uploads = [server.upload(source.path.read_bytes(), patient) for source, patient in fed]
    for (source, _), upload in zip(fed, uploads, strict=True):
        (item,) = eventually(lambda upload=upload: server.api(f"uploads/{upload['id']}/")["items"])
        url = f"scans/{item['scan']}/"
        eventually(lambda url=url: server.api(url)["band"])
        decision = {"decision": "normal" if source.normal else "abnormal"}
        server.api(f"{url}reviews/", decision)
        if server.api(url)["second_reading"] == "wanted":
            second.api(f"{url}reviews/", decision | {"second_reading": True})


def learn(server: Server, effort: float) -> dict:
    site = server.api("models/")[0]["site_id"]
    server.api(f"sites/{site}/runs/", {"effort": effort})
    while (run := server.api("models/")[0]["runs"][0])["state"] in ("waiting", "running"):
        time.sleep(2)
    if run["state"] != "done":
        raise SystemExit(f"Learning failed. {run['message']}")
    return run


def auc(bundle: Path, sources: list[Source]) -> float:
    scorer = Scorer(bundle)
    examples = (example for source in sources for example in read_source(source))
    scores = [scorer.assess(example.volume, maps=False).score for example in examples]
    return metrics.curve(scores, [not source.normal for source in sources]).auc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--fed-only", action="store_true", help="leave the rest unseen, to tune")
    options = parser.parse_args()
    fed, rest = split(list_sources(Path(os.environ["OCT_TRIAGE_DATA"], "noor")))
    print(f"{len(fed)} B-scans go in, and {len(rest)} are kept to measure on.", flush=True)
    with installation() as server:
        feed(server, fed)
        started = time.monotonic()
        run = learn(server, options.effort)
        print(f"Learning took {time.monotonic() - started:.0f} s. {run['message']}")
        print(f"The product's own comparison: {json.dumps(run['report'])}")
        if options.fed_only:
            return
        before, after = (
            auc(server.home / "models" / run[model]["digest"], rest)
            for model in ("compared_with", "candidate")
        )
    print(f"AUC on the rest: starter {before:.4f}, candidate {after:.4f}.")
    print(f"Share of the starter's error (1 - AUC) gone: {(after - before) / (1 - before):.0%}")


if __name__ == "__main__":
    main()
