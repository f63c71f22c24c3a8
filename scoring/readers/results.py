from collections.abc import Callable
from dataclasses import dataclass

from scoring.errors import InputError
from scoring.volume import Volume


@dataclass(frozen=True)
class Series:
    name: str
    """The place inside the path that was read; empty for that path itself."""
    volume: Volume


@dataclass(frozen=True)
class Refusal:
    name: str
    error: str


def attempt(name: str, load: Callable[[], Volume]) -> Series | Refusal:
    try:
        return Series(name, load())
    except InputError as error:
        return Refusal(name, str(error))
