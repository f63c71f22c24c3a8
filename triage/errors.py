from scoring.errors import InputError


class Conflict(Exception):
    """The request is valid, but conflicts with the current state: HTTP 409."""


class StoreUnavailable(Exception):
    """File storage is down, denies access or is misconfigured. The work can be retried later.

    Not an OSError, which zipfile would report as a damaged file.
    """


class WrongStore(StoreUnavailable):
    """The store is reachable, but does not hold this database's files."""


def cause_of(error: Exception) -> str:
    """A phrase that is safe to show. A library's own message may quote a patient's file."""
    if isinstance(error, InputError | StoreUnavailable):
        return str(error).rstrip(".")
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"an unexpected {type(error).__name__}"
