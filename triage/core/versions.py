"""Refusing to save settings that have changed since they were seen.

A version has a short digest of each setting. So it needs no column, cannot miss a way of changing
one, and tells which ones changed and which the user edited.
"""

from collections.abc import Mapping
from itertools import count
from typing import Any

from django.utils.crypto import salted_hmac

from triage.errors import Conflict

Settings = Mapping[str, Any]

WIDTH = 8


class Stale(Conflict):
    def __init__(self, version: str, present: Settings) -> None:
        self.version, self.present = version, present
        changed = [name.replace("_", " ") for name in self._unlike(present)]
        super().__init__(
            f"Changed since you saw these settings: {', '.join(changed) or 'all of them'}. "
            "Check them as they are now, and try again."
        )

    def merged(self, wanted: Settings) -> dict[str, Any]:
        """The present settings with only the user's edits, so that saving them undoes nothing."""
        return {**self.present, **{name: wanted[name] for name in self._unlike(wanted)}}

    def _unlike(self, values: Settings) -> list[str]:
        parts = (self.version[start : start + WIDTH] for start in count(0, WIDTH))
        seen = dict(zip(self.present, parts, strict=False))
        return [name for name, value in values.items() if seen[name] != _digest(name, value)]


def of(settings: Settings) -> str:
    return "".join(_digest(name, value) for name, value in settings.items())


def check(version: str | None, present: Settings, wanted: Settings | None = None) -> None:
    """Call under the lock that the save holds. With no version, the caller did not ask.

    `wanted` lets a save that would change nothing pass, such as the second of a double click.
    """
    if version is None or version == of(present):
        return
    if wanted and all(present[name] == value for name, value in wanted.items()):
        return
    raise Stale(version, present)


def _digest(name: str, value: object) -> str:
    return salted_hmac(f"version {name}", str(value), algorithm="sha256").hexdigest()[:WIDTH]
