"""Which of a manifest's rows speak of a series."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NotRequired, TypedDict

from scoring.readers.images import SUFFIXES


class Entry(TypedDict):
    """One row. What it leaves out is empty."""

    line: int
    file: str
    patient_id: str
    eye: str
    date: str
    """YYYY-MM-DD."""
    label: str
    sheet: NotRequired[int]
    """From 1, if several sheets have data."""


def line_of(entry: Entry) -> str:
    return f"{entry['line']} of sheet {entry['sheet']}" if "sheet" in entry else str(entry["line"])


def with_parents(place: str) -> list[str]:
    parts = place.split("/") if place else []
    return ["/".join(parts[:count]) for count in range(len(parts) + 1)]


class Lookup:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._at: dict[str, list[Entry]] = defaultdict(list)
        self._images_in: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            self._at[entry["file"]].append(entry)
            if entry["file"].lower().endswith(SUFFIXES):
                self._images_in[entry["file"].rpartition("/")[0]].append(entry)

    def of_images_in(self, place: str) -> list[Entry]:
        """A stack of images is named after its folder."""
        return self._images_in.get(place, [])

    def of(self, place: str) -> list[Entry]:
        """Rows that name the series, its file, a folder above it or one of its images."""
        places = dict.fromkeys([*with_parents(place), re.sub(r"#[0-9]+\Z", "", place)])
        named = [entry for one in places for entry in self._at.get(one, [])]
        return named + self.of_images_in(place)
