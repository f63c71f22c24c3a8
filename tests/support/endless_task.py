"""A task that says when it has begun, and never ends."""

import time

from triage.config.celery import app


@app.task
def never_end():
    print("Begun", flush=True)
    time.sleep(600)
