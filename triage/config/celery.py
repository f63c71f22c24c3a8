import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "triage.config.settings")

app = Celery("triage", include=["triage.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
