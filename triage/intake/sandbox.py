"""Running readers in a child process, so that a bad file fails only its own upload.

What it protects: a reader that hangs, crashes or runs out of memory ends only the child. The
parent takes nothing from the child but plain data, arrays of numbers and the result types in
`sandbox_replies`, up to a size limit, so no reply can make it run code. The child's environment
leaves out the product's settings and credentials.

What it does not: the child runs as the same user, with the same files and network. A file that
took control of a reader could read or change whatever that user can, including stored secrets,
lift the child's own limits, and return false results. A child serves one call after another until
it dies or is abandoned, so that would affect later uploads too.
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
from io import BufferedReader
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from scoring.errors import InputError
from triage.errors import cause_of
from triage.intake import sandbox_replies

Item = TypeVar("Item")
CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)
OUT_OF_MEMORY = 99
EXIT_SECONDS = 10
SETTINGS = ("AWS_", "CELERY_", "DATABASE_URL", "OCT_TRIAGE_", "PGPASS")

_idle: list[subprocess.Popen[bytes]] = []
os.register_at_fork(after_in_child=_idle.clear)


class Limits(NamedTuple):
    seconds: float
    """For each item."""
    megabytes: int


class OverLimitError(InputError):
    """The input hung, crashed, corrupted or exhausted the reader, and would do so again."""


def run(
    limits: Limits, function: Callable[..., Iterable[Item]], *arguments: object
) -> Generator[Item, None, None]:
    """The items of `function(*arguments)`. The function's module must not need Django."""
    child = _take_child()
    assert child.stdin
    assert isinstance(child.stdout, BufferedReader)
    is_reusable = False
    try:
        # The child trusts its parent, so a request can be a pickle.
        child.stdin.write(pickle.dumps((limits, function, arguments)))
        child.stdin.flush()
        while not is_reusable:
            match sandbox_replies.read(child.stdout, limits.megabytes * 2**20):
                case ("item", item):
                    yield item
                case ("end", None):
                    is_reusable = True
                case ("error", (str(cause), str(frames))):
                    is_reusable, error = True, InputError(cause)
                    error.add_note(frames)
                    raise error
                case _:
                    raise sandbox_replies.InvalidReply
    except sandbox_replies.InvalidReply:
        raise OverLimitError("the reader sent an invalid reply") from None
    except (EOFError, BrokenPipeError):
        with suppress(subprocess.TimeoutExpired):
            child.wait(EXIT_SECONDS)
        raise _why_dead(child.returncode or 0, limits) from None
    finally:
        if is_reusable:
            _idle.append(child)
        else:
            _kill(child)


def _kill(child: subprocess.Popen[bytes]) -> None:
    """Closes its pipes without reading what is left in them."""
    with suppress(BrokenPipeError), child:
        child.kill()


@atexit.register
def _close_idle() -> None:
    while _idle:
        _kill(_idle.pop())


def _take_child() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while (child := _idle.pop()).poll() is not None:
            _kill(child)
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
        sandbox_replies.write(replies, (kind, value))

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
