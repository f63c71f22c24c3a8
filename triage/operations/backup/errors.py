from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error

from scoring.errors import InputError
from triage.errors import StoreUnavailable


@contextmanager
def explain_errors(outcome: str) -> Iterator[None]:
    """Re-raise a failure as an InputError that gives its cause, followed by `outcome`."""
    try:
        yield
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        raise InputError(f"{error.strerror or error}{place}. {outcome}") from error
    except Error as error:
        # Later lines may quote a row.
        cause = str(error).partition("\n")[0]
        raise InputError(f"The database failed: {cause}. {outcome}") from error
    except (InputError, StoreUnavailable) as error:
        raise InputError(f"{error} {outcome}") from error
