"""The name on a claim. No two are alike, and it tells its machine whether the process lives."""

import os
import secrets
from functools import cache
from pathlib import Path


def new() -> str:
    return f"{machine()}{os.getpid()}:{secrets.token_hex(8)}"


@cache
def machine() -> str:
    """Names start with this wherever process ids mean the same, which a host name cannot tell."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}:{Path('/proc/self/ns/pid').stat().st_ino}:"


def is_dead(holder: str) -> bool:
    """Only for a name from this machine."""
    try:
        os.kill(int(holder.split(":")[2]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
