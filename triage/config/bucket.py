"""The settings of an S3 store: see docs/operating/storage.md."""

import os
import re

from scoring.errors import InputError

PATTERNS = {
    "OCT_TRIAGE_S3_BUCKET": (r"[\w.-]+", "a bucket's name alone, such as oct-scans"),
    "OCT_TRIAGE_S3_PREFIX": (r"\w[\w.=-]*(/\w[\w.=-]*)*", "a plain path, such as triage/live"),
    "OCT_TRIAGE_S3_ENDPOINT": (
        r"https?://([a-zA-Z\d.-]+|\[[\da-fA-F:]+\])(:\d+)?(/\S*)?",
        "an address, such as https://s3.example.org:9000",
    ),
}


def bucket_settings() -> list[str]:
    """The bucket, the prefix and the endpoint."""
    given = {name: os.environ.get(name, "").strip().strip("/") for name in PATTERNS}
    for name, (pattern, wanted) in PATTERNS.items():
        if given[name] and not re.fullmatch(pattern, given[name]):
            raise InputError(f"{name} must be {wanted}.")
        if given[name] and not given["OCT_TRIAGE_S3_BUCKET"]:
            raise InputError(f"{name} is set, so OCT_TRIAGE_S3_BUCKET must be too.")
    if any(given.values()) and not os.environ.get("OCT_TRIAGE_SECRET_KEY"):
        raise InputError(
            "With S3, give every host the same OCT_TRIAGE_SECRET_KEY. For an installation that "
            "has been used, it is the text of the file secret_key in its home or its backup."
        )
    return list(given.values())
