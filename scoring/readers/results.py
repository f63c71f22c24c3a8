from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from scoring.errors import InputError
from scoring.readers.continuity import is_one_retina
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


@dataclass(frozen=True)
class Skipped:
    """Something that is rightly not a scan, such as a report, so nobody need send it again."""

    name: str
    reason: str


Result = Series | Refusal | Skipped


def without_skipped(
    results: Iterable[Result], note: Callable[[Skipped], object] = lambda _: None
) -> Iterator[Series | Refusal]:
    """For callers that expect a scan: a path with nothing but skipped things is refused."""
    reason, found = "", False
    for result in results:
        if isinstance(result, Skipped):
            reason = reason or result.reason
            note(result)
        else:
            found = True
            yield result
    if not found:
        yield Refusal("", f"It holds no scans. {reason}")


def attempt(name: str, load: Callable[[], Volume]) -> Series | Refusal:
    try:
        volume = load()
    except InputError as error:
        return Refusal(name, str(error))
    # Only file names tie these slices together.
    if volume.uncounted and not volume.series_uid:
        volume = replace(volume, discontinuous=not is_one_retina(volume.pixels))
    return Series(name, volume)
