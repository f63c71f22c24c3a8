"""Stand-ins for a reader that meets a bad file. The sandbox's child imports them."""

import itertools
import os
import signal
import sys


def process_id():
    yield os.getpid()


def hang(*_):
    yield sum(itertools.repeat(0))  # never returns to the interpreter


def hoard(*_):
    yield bytearray(2 * 2**30)


def crash(*_):
    yield os.kill(os.getpid(), signal.SIGSEGV)


def echo(value):
    yield value


def send_raw(content):
    """Writes straight to the parent, and stays alive. With no content, closes the pipe."""
    pipe = sys._getframe(1).f_locals["replies"]
    pipe.write(content)
    pipe.flush() if content else pipe.close()
    yield signal.pause()
