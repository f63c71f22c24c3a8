"""Every setting that an operator may change comes from the environment: see docs/operating/."""

from pathlib import Path

import environ

from triage.config.bucket import bucket_settings
from triage.config.home import open_home, secret_key
from triage.config.sign_in import *  # noqa: F403

env = environ.Env()

HOME = open_home()
S3_BUCKET, S3_PREFIX, S3_ENDPOINT = bucket_settings()
SECRET_KEY = env.str("OCT_TRIAGE_SECRET_KEY", "") or secret_key(HOME)
DEBUG = False
OTHER_HOSTS = env.list("OCT_TRIAGE_HOSTS", default=[])
ALLOWED_HOSTS = ["127.0.0.1", "localhost", *OTHER_HOSTS]
TIME_ZONE = env.str("OCT_TRIAGE_TIME_ZONE", "UTC")
USE_I18N = False

INSTALLED_APPS = [
    "triage",
    "frontend",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "rest_framework",
    "drf_spectacular",
]
MIDDLEWARE = [
    "triage.middleware.observe_requests",
    "django.middleware.security.SecurityMiddleware",
    "triage.middleware.ProtectResponses",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "triage.middleware.RefuseUnknownRoutes",
    "triage.middleware.LimitRequestSize",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "triage.middleware.GuardSessions",
    "triage.reports.list_views.record_list_views",
    "triage.middleware.DenyByDefault",
    "triage.middleware.ExplainFailures",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "triage.config.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "frontend.context.permissions",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
# The manual, which installing builds. It is served at /manual/ with no sign-in and no database.
PUBLIC_FILES = Path(__file__).parents[2] / "frontend/public"
WHITENOISE_ROOT = PUBLIC_FILES if PUBLIC_FILES.is_dir() else None
WHITENOISE_INDEX_FILE = True

if env.str("DATABASE_URL", ""):
    database = env.db_url("DATABASE_URL")
else:
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "database.sqlite3"}
if database["ENGINE"].endswith("sqlite3"):
    database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
else:
    # A server that has gone silent must fail a request, not hold it for minutes.
    timeouts = {
        "connect_timeout": 5,
        "tcp_user_timeout": 15_000,
        "keepalives_idle": 5,
        "keepalives_interval": 5,
    }
    database["OPTIONS"] = timeouts | database.get("OPTIONS", {})
DATABASES = {"default": {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True, **database}}
# Counts of failed sign-ins and used one-time codes, which every process must see and none drop.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "triage_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

MAX_UPLOAD_BYTES = 2 * 1024**3
FILE_UPLOAD_TEMP_DIR = HOME / "tmp"
DECODE_SECONDS = env.float("OCT_TRIAGE_DECODE_SECONDS", 120)
DECODE_MEGABYTES = env.int("OCT_TRIAGE_DECODE_MEGABYTES", 6144)
SETTLE_SECONDS = env.float("OCT_TRIAGE_SETTLE_SECONDS", 30)
WATCH_FOLDER = env.str("OCT_TRIAGE_WATCH_FOLDER", "")
WATCH_SITE = env.str("OCT_TRIAGE_WATCH_SITE", "")
DICOM_SENDERS = env.list("OCT_TRIAGE_DICOM_SENDERS", default=[])
DICOM_TITLE = env.str("OCT_TRIAGE_DICOM_TITLE", "OCT_TRIAGE")
DICOM_ADDRESS = env.str("OCT_TRIAGE_DICOM_ADDRESS", "127.0.0.1")
DICOM_PORT = env.int("OCT_TRIAGE_DICOM_PORT", 11112)

AUTH_USER_MODEL = "triage.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
SESSION_COOKIE_AGE = 12 * 3600
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
IDLE_SECONDS = max(env.float("OCT_TRIAGE_IDLE_MINUTES", 30), 2) * 60
# A message may name a patient, so none goes into a cookie.
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
BEHIND_TLS_PROXY = env.bool("OCT_TRIAGE_BEHIND_TLS_PROXY", bool(OTHER_HOSTS))
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = BEHIND_TLS_PROXY
SECURE_REDIRECT_EXEMPT = ["^(healthz|readyz|metrics)$"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600
# HSTS for subdomains, and preloading, are for the domain's owner to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
if not OTHER_HOSTS:
    # It answers only to loopback names, where there is no TLS to insist on.
    SILENCED_SYSTEM_CHECKS += ["security.W008", "security.W012", "security.W016"]
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if BEHIND_TLS_PROXY else None

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "triage.api.auth.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["triage.api.auth.DeclaredPermission"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "triage.api.errors.handle",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "OCT Triage",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "ENUM_NAME_OVERRIDES": {
        "OutcomeEnum": "triage.models.reviews.Outcome",
        "RunStateEnum": "triage.models.learning.RunState",
        "UploadStateEnum": "triage.models.uploads.UploadState",
        "ItemResultEnum": "triage.models.uploads.ItemResult",
    },
}

CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "")
if not CELERY_BROKER_URL:
    CELERY_BROKER_URL = "folder://localhost"
    CELERY_BROKER_TRANSPORT = "triage.config.broker:Transport"
# An upload must not wait for a broker that is down: the scheduler wakes a worker later.
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "max_retries": 0,
    "socket_connect_timeout": 1,
    "socket_timeout": 2,
    # If Redis missed one acknowledgement, the worker would never take another message.
    "ack_emulation": False,
}
CELERY_TASK_PUBLISH_RETRY = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_TIME_LIMIT = 30 * 60
# A worker takes no message while it waits for a dead process's result.
CELERY_WORKER_LOST_WAIT = 0.1
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# One process uses every core, and forking breaks CUDA.
CELERY_WORKER_CONCURRENCY = 1
CELERY_WORKER_POOL = "triage.config.pool:TaskPool"
CELERY_WORKER_POOL_START_METHOD = "spawn"
CELERY_WORKER_PROC_ALIVE_TIMEOUT = 60
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"
CELERY_BEAT_SCHEDULE = {
    "sweep": {"task": "triage.tasks.work", "schedule": 2},
    "upkeep": {"task": "triage.tasks.keep_up", "schedule": 15},
}
CELERY_TASK_DEFAULT_QUEUE = "scoring"
CELERY_TASK_ROUTES = {
    "triage.tasks.learn": {"queue": "learning"},
    "triage.tasks.export": {"queue": "exports"},
}

LOGGING_CONFIG = "triage.config.logs.configure"
LOGGING = {
    "format": env.str("OCT_TRIAGE_LOG_FORMAT", ""),
    "level": env.str("OCT_TRIAGE_LOG_LEVEL", ""),
}
METRICS_TOKEN = env.str("OCT_TRIAGE_METRICS_TOKEN", "").strip()
SAVE_MEASUREMENTS_SECONDS = 5
