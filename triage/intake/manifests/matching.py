"""Finding the one file or folder that each row means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from scoring.errors import InputError
from triage.intake.manifests.entries import Entry, line_of, with_parents
from triage.intake.manifests.reading import ManifestRows

Key = tuple[str, ...]


@dataclass
class Matches:
    by_place: dict[str, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    unmatched: list[str] = field(default_factory=list)

    def for_files(self, places: Iterable[str]) -> list[Entry]:
        wanted = sorted({one for place in places for one in with_parents(place)})
        return [entry for place in wanted for entry in self.by_place.get(place, [])]


def match(manifest: ManifestRows, files: Iterable[str], *top_names: str) -> Matches:
    """Each entry's `file` becomes its true place among `files`, whose folder has `top_names`."""
    index, matches = _Index(files), Matches()
    for entry in manifest.entries:
        written = _parts(entry["file"])
        places, inside = index.find(written, set(map(_fold, top_names)))
        if len(places) > 1:
            first, second, *_ = sorted(places)
            raise InputError(
                f"Manifest line {line_of(entry)}: {entry['file']!r} could be {first} or {second}. "
                "Give its whole path inside the folder."
            )
        for place in places:
            found = entry.copy()
            found["file"] = "/".join([place, *inside])
            matches.by_place[place].append(found)
        if not places:
            matches.unmatched.append(
                f"Manifest line {line_of(entry)}: there is no file or folder {entry['file']!r}."
            )
    return matches


class _Index:
    def __init__(self, files: Iterable[str]) -> None:
        self.files = set(files)
        self.whole: dict[Key, set[str]] = defaultdict(set, {(): {""}})
        self.ends: dict[Key, set[str]] = defaultdict(set)
        for place in {one for file in self.files for one in with_parents(file)} - {""}:
            key = tuple(map(_fold, place.split("/")))
            self.whole[key].add(place)
            stem = re.sub(r"\.[a-z][a-z0-9]*(\.gz)?\Z", "", key[-1])
            for last in {key[-1], stem if place in self.files else key[-1]}:
                for start in range(len(key)):
                    self.ends[*key[start:-1], last].add(place)

    def find(self, written: list[str], top_names: set[str]) -> tuple[set[str], list[str]]:
        """The places that a path could mean, and what it names inside them if they are zips."""
        key = tuple(map(_fold, written))
        if (exact := "/".join(written)) in self.whole.get(key, ()):
            return {exact}, []
        if places := self.whole.get(key) or self.ends.get(key):
            return places, []
        starts = [0, *(index + 1 for index, part in enumerate(key) if part in top_names)]
        for start in starts:
            if places := self.whole.get(key[start:]):
                return places, []
            for end in range(start + 1, len(key)):
                if zips := self.whole.get(key[start:end], set()) & self.files:
                    return zips, written[end:]
        return set(), []


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part not in ("", ".")]


def _fold(name: str) -> str:
    """Windows ignores case, and macOS takes accents apart."""
    return unicodedata.normalize("NFC", name).casefold()
