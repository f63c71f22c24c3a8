"""The ranked first page and the next case, beside Label Studio Community's, both on SQLite."""

import json
import os
import socket
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import requests

from benchmarks.scale import reading
from benchmarks.scale.installations import Client, Installation, Trial, medians, parser, row
from tests.support.server import eventually

ROUNDS, PAGE_ROWS, IMPORT_ROWS = 15, 50, 10_000
TOKEN = "0123456789" * 4
OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
}
FORM = """<View><Image name="scan" value="$image"/><Choices name="decision" toName="scan">
    <Choice value="abnormal"/><Choice value="normal"/></Choices></View>"""
ABNORMAL = [
    {
        "from_name": "decision",
        "to_name": "scan",
        "type": "choices",
        "value": {"choices": ["abnormal"]},
    }
]
RANKED = {"ordering": ["tasks:-predictions_score"]}


class Studio:
    def __init__(self, port: int) -> None:
        self.url, self.http = f"http://127.0.0.1:{port}/api/", requests.Session()
        self.http.trust_env = False
        self.http.headers["Authorization"] = f"Token {TOKEN}"

    def call(self, path: str, body: object = None, method: str = "", **query: object) -> dict:
        method = method or ("GET" if body is None else "POST")
        response = self.http.request(method, self.url + path, json=body, params=query, timeout=900)
        response.raise_for_status()
        return response.json()

    def is_up(self) -> bool:
        with suppress(requests.ConnectionError):
            return bool(self.call("projects/"))
        return False

    def fill(self, scores: list[tuple[int, float]]) -> None:
        if not self.call("projects/")["results"]:
            self.call("projects/", {"title": "Scans", "label_config": FORM})
        for start in range(self.call("projects/1/")["task_number"], len(scores), IMPORT_ROWS):
            tasks = [
                {
                    "data": {"image": f"/scans/{pk}.png"},
                    "predictions": [{"model_version": "1", "score": score, "result": ABNORMAL}],
                }
                for pk, score in scores[start : start + IMPORT_ROWS]
            ]
            self.call("projects/1/import", tasks)
        self.call(
            "projects/1/", {"sampling": "Uncertainty sampling", "model_version": "1"}, "PATCH"
        )

    def page(self) -> list[dict]:
        ranked = {"project": 1, "page_size": PAGE_ROWS, "query": json.dumps(RANKED)}
        return self.call("tasks/", **ranked, include="id,data,predictions_score")["tasks"]

    def next_task(self) -> dict:
        """As its "Label Tasks As Displayed" does."""
        return self.call("dm/actions/", RANKED, id="next_task", project=1)

    def sampling(self) -> Callable[[], dict]:
        """Its other order by score. That is lowest first, which negated scores would turn round."""

        def sample() -> dict:
            task = self.call("projects/1/next/")
            assert "Active learning" in task["queue"]
            return task

        # While it holds a task for this reader, it only hands that one back.
        while True:
            held = self.call("projects/1/next/")
            self.call(f"tasks/{held['id']}/annotations/", {"result": ABNORMAL})
            if held["queue"] != "Task lock":
                return sample


@contextmanager
def started(command: Path, folder: Path) -> Iterator[Studio]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder.mkdir(exist_ok=True)
    options = [
        *("--internal-host=127.0.0.1", f"--port={port}", f"--data-dir={folder}", "--no-browser"),
        *("--username=reader@localhost", f"--password={TOKEN}", f"--user-token={TOKEN}"),
        *("--enable-legacy-api-token", "--log-level=ERROR"),
    ]
    settings = {f"LABEL_STUDIO_{name}": value for name, value in OFFLINE.items()}
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **settings}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [command, "start", *options], env=environment, cwd=folder, stdout=log, stderr=log
        )
    try:
        studio = Studio(port)
        eventually(studio.is_up)
        yield studio
    finally:
        process.kill()


def taking_next(client: Client) -> Trial:
    """The last case is decided first, so that each is a new reservation."""

    def decide() -> object:
        reading.deciding(client)()()
        return reading.reserving(client)()

    return decide


def compare(theirs: dict[str, Trial], ours: dict[str, Trial]) -> None:
    times = medians([*theirs.values(), *ours.values()], ROUNDS, patience=40)
    for way, other in zip(theirs, times, strict=False):
        for label, own in zip(ours, times[len(theirs) :], strict=True):
            row(f"{way}: {label}", other, own, other / own)


def main() -> None:
    arguments = parser(__doc__, scans=100_000)
    arguments.add_argument("command", type=Path, help="label-studio, in an environment of its own")
    options = arguments.parse_args()
    os.environ.update(DATABASE_URL="", CELERY_BROKER_URL="")
    ours = Installation(options.folder, options.scans)
    with closing(sqlite3.connect(ours.home / "database.sqlite3")) as database:
        scores = database.execute("SELECT scan_id, value FROM triage_score ORDER BY 1").fetchall()
    folder = options.folder.resolve() / f"label-studio-{options.scans}"
    with started(options.command.absolute(), folder) as studio, ours.running("run", "web"):
        studio.fill(scores)
        highest = f"/scans/{max(scores, key=lambda one: one[1])[0]}.png"
        assert studio.page()[0]["data"]["image"] == highest
        assert studio.next_task()["queue"] == "Data manager queue"
        row("Median milliseconds", "Theirs", "Ours", "Ratio")
        clients = {reading.READERS[name]: ours.client(name) for name in ("study", "national")}
        for client in clients.values():
            client.http.headers["Connection"] = studio.http.headers["Connection"]
        own = {
            f"{kind}, {label}": reading.getting(client, path)
            for kind, path in (("API", reading.API), ("HTML", reading.PAGE))
            for label, client in clients.items()
        }
        compare({"First page": lambda: studio.page}, own)
        own = {label: taking_next(client) for label, client in clients.items()}
        compare(
            {"Next, as ordered": lambda: studio.next_task, "Next, sampled": studio.sampling}, own
        )


if __name__ == "__main__":
    main()
