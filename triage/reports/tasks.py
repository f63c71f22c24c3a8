from triage import storage, tasks
from triage.config.celery import app

LIMIT_SECONDS = 24 * 3600


@app.task(name=tasks.EXPORT, time_limit=LIMIT_SECONDS)
def export() -> None:
    # Imported here so that the other workers need not load what makes reports.
    from triage.reports import making

    tasks.give_way()
    with tasks.ending_at_an_outage():
        storage.check_once()
        while making.run_next():
            pass
