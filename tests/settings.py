"""The real settings, on a throwaway home. DATABASE_URL and CELERY_BROKER_URL still apply."""

import os
import sys
import tempfile
from urllib.parse import urlsplit

_home = tempfile.TemporaryDirectory(prefix="oct-triage-tests-")
os.environ["OCT_TRIAGE_HOME"] = _home.name
# Tests run side by side, so more threads would only compete.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Without cached bytecode, each process that a test starts would compile the product again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
if (_worker := os.environ.get("PYTEST_XDIST_WORKER")) and os.environ.get("CELERY_BROKER_URL"):
    _broker = urlsplit(os.environ["CELERY_BROKER_URL"])
    os.environ["CELERY_BROKER_URL"] = _broker._replace(path=_worker.removeprefix("gw")).geturl()

from triage.config.settings import *  # noqa: E402, F403

# Tests save them when they need to: a thread would write outside their transactions.
SAVE_MEASUREMENTS_SECONDS = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise each test client begins by listing every static file.
WHITENOISE_AUTOREFRESH = True
