"""What readers wait for, at 1,000 scans and at many, over HTTP."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.scale.eyes import DEVICES, STUDY
from benchmarks.scale.installations import Client, Installation, Trial, medians, parser, row

SMALL, ROUNDS = 1000, 11
PAGE, API = "/worklist/?", "/api/v1/worklist/?limit=50&"
READERS = {
    "programme": "1% backlog",
    "study": "all waiting",
    "double": "double reading",
    "reader-1": "read the top",
    "national": "8 sites",
}
RARE = STUDY * len(DEVICES)
FILTERS = {
    "low": ("study", "tier=low"),
    "overdue": ("study", "overdue=1"),
    "overdue borderline": ("national", "overdue=1&tier=borderline"),
    "one site": ("national", f"site={STUDY}"),
    "common device": ("study", f"stream={RARE - 2}"),
    "rare device": ("study", f"stream={RARE}"),
    "no match": ("study", "tier=unscored"),
    "deep page": ("study", "after={deep}"),
}
SEARCHES = {"id": "{identifier}", "name": "{name}", "too many": "P1", "no match": "Nobody"}


def getting(client: Client, path: str) -> Trial:
    return lambda: partial(client.get, path)


def searching(client: Client, text: str) -> Trial:
    def search() -> None:
        found = client.send("POST", "/api/v1/worklist/search/", data={"text": text})
        assert found.ok or "Type more" in found.text

    return lambda: search


def reserving(client: Client) -> Trial:
    return lambda: partial(client.post, "/api/v1/worklist/next/")


def deciding(client: Client) -> Trial:
    def reserve() -> Callable[[], object]:
        scan = client.post("/api/v1/worklist/next/").json()["id"]
        return partial(client.post, f"/api/v1/scans/{scan}/reviews/", decision="abnormal")

    return reserve


def trials(one: Installation) -> Iterator[tuple[str, Trial]]:
    for kind, path in (("page", PAGE), ("API", API)):
        for name, shape in READERS.items():
            yield f"Worklist {kind}: {shape}", getting(one.client(name), path)
        for label, (name, query) in FILTERS.items():
            address = path + query.format(**one.facts)
            yield f"Filter {kind}: {label}", getting(one.client(name), address)
    for name in ("study", "national"):
        for label, text in SEARCHES.items():
            search = searching(one.client(name), text.format(**one.facts))
            yield f"Search: {label}, {READERS[name]}", search
    for label, trial in (("Next case", reserving), ("Decision", deciding)):
        for name, shape in READERS.items():
            yield f"{label}: {shape}", trial(one.client(name))


def main() -> None:
    options = parser(__doc__).parse_args()
    large = Installation(options.folder, options.scans)
    small = Installation(options.folder, SMALL, like=large)
    with small.running("run", "web"), large.running("run", "web"):
        row("Median milliseconds", f"{small.count:,}", f"{large.count:,}", "Ratio")
        for (name, one), (_, other) in zip(trials(small), trials(large), strict=True):
            few, many = medians([one, other], ROUNDS)
            row(name, few, many, f"{many / few:.2f}")


if __name__ == "__main__":
    main()
