"""What devices export beside a scan, such as angiography and fundus photographs."""

from collections.abc import Callable

from scoring.readers.results import Result, Skipped, attempt
from scoring.volume import Volume


class CompanionError(Exception):
    """What was being read as a scan turned out to be a companion. The message says which."""


def attempt_or_skip(name: str, load: Callable[[], Volume]) -> Result:
    try:
        return attempt(name, load)
    except CompanionError as error:
        return Skipped(name, str(error))
