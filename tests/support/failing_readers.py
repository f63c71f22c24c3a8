"""Stand-ins for a reader that meets a bad file. The sandbox's child imports them."""

import itertools
import os
import signal


def process_id():
    yield os.getpid()


def hang(*_):
    yield sum(itertools.repeat(0))  # never returns to the interpreter


def hoard(*_):
    yield bytearray(2 * 2**30)


def crash(*_):
    yield os.kill(os.getpid(), signal.SIGSEGV)
