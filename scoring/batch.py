"""For commands that go through many scans and must account for each."""

import sys
from typing import TYPE_CHECKING

from scoring.assessment import Assessment
from scoring.readers import Refusal
from scoring.volume import Volume

if TYPE_CHECKING:
    from scoring.scorer import Scorer


def assess_or_refuse(
    scorer: "Scorer", name: str, volume: Volume, *, maps: bool
) -> Assessment | Refusal:
    try:
        return scorer.assess(volume, maps=maps)
    except Exception as error:  # one scan's failure must not hide the scans after it
        return Refusal(name, f"Scoring failed: {type(error).__name__}: {error}")


def terminal_text(text: str) -> str:
    """Names and ids come from files, and must not carry control codes to the terminal."""
    printable = "".join(letter if letter.isprintable() else "?" for letter in text)
    encoding = sys.stdout.encoding or "utf-8"  # there is none under a progress bar
    return printable.encode(encoding, "backslashreplace").decode(encoding)
