"""Reading a password from the terminal or standard input."""

import sys
from getpass import getpass

from scoring.errors import InputError
from triage.accounts import users


def ask_password(name: str) -> str:
    if sys.stdin.isatty():
        password = getpass()
        if getpass("Password again: ") != password:
            raise InputError("The two passwords differ.")
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    if not password:
        raise InputError("Give a password, or use --token for a user of the API.")
    return users.validated_password(password, name)
