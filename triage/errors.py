from scoring.errors import InputError


class Conflict(Exception):
    """The request was sound, but someone or something else got there first."""


class StoreUnavailable(Exception):
    """The store of files is down, refuses us or is the wrong one. Waiting loses nothing.

    Not an OSError, which zipfile would report as a damaged file.
    """


class WrongStore(StoreUnavailable):
    """It answers, but this database's files are elsewhere."""


def cause_of(error: Exception) -> str:
    """Not a library's own message, which may quote a patient's file."""
    if isinstance(error, InputError | StoreUnavailable):
        return str(error).rstrip(".")
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"an unexpected {type(error).__name__}"
