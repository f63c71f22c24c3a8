"""The real settings, on a throwaway home. DATABASE_URL and CELERY_BROKER_URL still apply."""

import os
import tempfile

_home = tempfile.TemporaryDirectory(prefix="oct-triage-tests-")
os.environ["OCT_TRIAGE_HOME"] = _home.name

from triage.config.settings import *  # noqa: E402, F403
from triage.config.settings import DATABASES, HOME  # noqa: E402

# Tests save them when they need to: a thread would write outside their transactions.
SAVE_MEASUREMENTS_SECONDS = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, because threads lock a database in memory differently.
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}
