"""Every route that answers GET, at 1,000 scans and at many, for an admin of all sites."""

import re
from collections.abc import Iterator

from benchmarks.scale.eyes import CLOSING, DEVICES, PROGRAMME, STUDY
from benchmarks.scale.installations import Client, Installation, Trial, medians, parser, row
from benchmarks.scale.reading import SMALL

ROUNDS = 3
LEFT_OUT = r"callback|\.tar"
"""One needs an identity provider, and archives need every scan's files."""
STUDY_STREAM = (STUDY - 1) * len(DEVICES) + 1
NUMBERS = {
    **dict.fromkeys(("scans", "heat"), "{scan}"),
    **dict.fromkeys(("sites", "programme", "models"), str(PROGRAMME)),
    "patients": "{patient}",
    "uploads": "{upload}",
}
"""By the word before the number in a route. Any other is 1."""
AUDIT_FILTERS = (
    *("action=review", "action=seen", "action=user", "action=patient.erase", "actor=reader-7"),
    *("actor=nobody", "patient={patient}", "scan={scan}", "before={early_entry}", "site=8"),
    *("since={day}&until={day}", "until={day}", "since={day}", "actor=(worker)&action=review"),
    *("site=2&until={day}", "site=2&action=review", "actor=reader-7&until={day}&action=seen"),
)
VARIANTS = (
    *(f"/audit/?{query}" for query in AUDIT_FILTERS),
    f"/programme/{PROGRAMME}/?since={{year}}",
    f"/programme/{STUDY}/",
    f"/programme/{CLOSING}/closed/",
    f"/programme/{CLOSING}/closed/?measure=1",
    f"/programme/{PROGRAMME}/closed/?measure=1",
    f"/thresholds/{STUDY_STREAM}/",
    f"/monitoring/{STUDY_STREAM}/",
    *(f"/failsafe/?part={part}" for part in ("overdue", "recall", "done")),
    "/uploads/?attention=1",
)
FOR_OTHERS = {
    "local": ("/audit/", "/audit/?action=review", "/uploads/", "/failsafe/", "/patients/held/"),
    "reader-7": ("/decisions/",),
}


def addresses(one: Installation) -> Iterator[tuple[str, str]]:
    for route in one.facts["routes"]:
        if not re.search(LEFT_OUT, route):
            path = re.sub(r"(\w+)/<[^>]+>", lambda m: f"{m[1]}/{NUMBERS.get(m[1], 1)}", route)
            # An export takes as long as it has rows, so it is asked for one day.
            is_export = "/reports/" in path or "/export." in path
            days = "?since={day}&until={day}" if is_export else ""
            yield "national", re.sub(r"<[^>]+>", "1", path) + days
    yield from (("national", path) for path in VARIANTS)
    yield from ((name, path) for name, paths in FOR_OTHERS.items() for path in paths)


def fetching(client: Client, path: str, statuses: set[int]) -> Trial:
    return lambda: lambda: statuses.add(client.send("GET", path).status_code)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", default="", help="a pattern that addresses must match")
    options = arguments.parse_args()
    large = Installation(options.folder, options.scans)
    small = Installation(options.folder, SMALL, like=large)
    with small.running("run", "web"), large.running("run", "web"):
        row("Median milliseconds", f"{small.count:,}", f"{large.count:,}", "Ratio", "Status")
        for name, path in addresses(large):
            if not re.search(options.only, path):
                continue
            statuses: set[int] = set()
            trials = [
                fetching(one.client(name), path.format(**one.facts), statuses)
                for one in (small, large)
            ]
            few, many = medians(trials, ROUNDS, patience=0.5)
            if statuses != {405}:
                label = path if name == "national" else f"{path} as {name}"
                row(label, few, many, many / few, " ".join(map(str, statuses)))


if __name__ == "__main__":
    main()
