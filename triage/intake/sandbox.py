"""Running readers in a child process with limits, so that a hostile file can harm only that.

A child serves one call after another, and is replaced only when it dies or is abandoned.
"""

import atexit
import os
import pickle
import resource
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from scoring.errors import InputError
from triage.errors import cause_of

Item = TypeVar("Item")
CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)
OUT_OF_MEMORY = 99
SETTINGS = ("AWS_", "CELERY_", "DATABASE_URL", "OCT_TRIAGE_", "PGPASS")

_idle: list[subprocess.Popen[bytes]] = []
os.register_at_fork(after_in_child=_idle.clear)


class Limits(NamedTuple):
    seconds: float
    """For each item."""
    megabytes: int


class OverLimitError(InputError):
    """The input hung, crashed or exhausted the reader, and would do so again."""


def run(
    limits: Limits, function: Callable[..., Iterable[Item]], *arguments: object
) -> Generator[Item, None, None]:
    """The items of `function(*arguments)`. The function's module must not need Django."""
    child = _take_child()
    assert child.stdin
    assert child.stdout
    kind = None
    try:
        _send(child.stdin, (limits, function, arguments))
        while (reply := pickle.load(child.stdout))[0] == "item":
            yield reply[1]
        kind, value = reply
    except (EOFError, pickle.UnpicklingError, BrokenPipeError):
        raise _why_dead(child.wait(), limits) from None
    finally:
        if kind:
            _idle.append(child)
        else:
            child.kill()
            child.communicate()
    if kind == "error":
        cause, frames = value
        error = InputError(cause)
        error.add_note(frames)
        raise error


@atexit.register
def _close_idle() -> None:
    while _idle:
        child = _idle.pop()
        child.kill()
        child.communicate()


def _take_child() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while (child := _idle.pop()).poll() is not None:
            child.communicate()
        return child
    return subprocess.Popen(
        [sys.executable, "-m", "triage.intake.sandbox"],
        cwd=Path(__file__).parents[2],
        # Each of its threads would reserve memory that counts against the limit.
        env={**_without_secrets(), "OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # Libraries' warnings may quote a patient's file.
        stderr=subprocess.DEVNULL,
        pipesize=2**20,
    )


def _without_secrets() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}


def _why_dead(status: int, limits: Limits) -> InputError:
    if status == -signal.SIGALRM:
        return OverLimitError(f"a series took longer than the limit of {limits.seconds:g} s")
    if status == OUT_OF_MEMORY:
        return OverLimitError(f"it needs more memory than the limit of {limits.megabytes:,} MB")
    if -status in CRASHES:
        return OverLimitError("it crashed the reader")
    return InputError("the reader was stopped")


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, protocol=5)
    pipe.flush()


def _serve() -> None:
    """Ends when the parent does, since its pipes then close."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # If the whole machine runs short, this is the process to lose.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    with suppress(EOFError, BrokenPipeError):
        while True:
            _answer(replies, *pickle.load(sys.stdin.buffer))


def _answer(
    replies: IO[bytes], limits: Limits, function: Callable[..., Iterable[Any]], arguments: Any
) -> None:
    def reply(kind: str, value: object = None) -> None:
        # Waiting for the parent is not the file's fault.
        signal.setitimer(signal.ITIMER_REAL, 0)
        _send(replies, (kind, value))

    _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError):  # the system's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (limits.megabytes * 2**20, ceiling))
    try:
        # With no handler, the alarm ends the process even inside a library's C code.
        signal.setitimer(signal.ITIMER_REAL, limits.seconds)
        for item in function(*arguments):
            reply("item", item)
            del item
            signal.setitimer(signal.ITIMER_REAL, limits.seconds)
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except Exception as error:
        reply("error", (cause_of(error), "".join(traceback.format_tb(error.__traceback__))))
    else:
        reply("end")


if __name__ == "__main__":
    _serve()
