"""Amounts as the status page and the command both give them."""

from triage.operations.health.backlog import DEPTH_LIMIT

TIMINGS = {"upload_to_ranked": "Upload to ranked", "scoring": "Scoring a scan"}


def span(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{seconds:.3g} s"


def depth(count: int) -> str:
    return f"{count:,}{'+' if count >= DEPTH_LIMIT else ''}"


def bound(seconds: float | None) -> str:
    return "longer" if seconds is None else span(seconds)


def timing(name: str) -> str:
    return TIMINGS[name]
