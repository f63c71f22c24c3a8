"""The embedded broker: Kombu's SQLAlchemy transport on a SQLite file of its own."""

from typing import Any

from django.conf import settings
from kombu.transport import sqlalchemy as kombu_sql
from sqlalchemy import URL, Engine, create_engine, event


class Channel(kombu_sql.Channel):
    def _engine_from_config(self) -> Engine:
        engine = create_engine(URL.create("sqlite", database=str(settings.HOME / "broker.sqlite3")))
        # A lost message costs a few seconds' delay, so none is worth a flush to disk.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
        event.listen(engine, "connect", lambda connection, _: connection.executescript(pragmas))
        return engine

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        payload = super()._get(queue)
        # Kombu only hides a delivered message, and the file would grow for ever.
        self.session.query(self.message_cls).filter_by(visible=False).delete()
        self.session.commit()
        return payload


class Transport(kombu_sql.Transport):
    Channel = Channel
    polling_interval = 0.05

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:  # type: ignore[override]
        # Celery acknowledges a task, and so may fetch another, only between calls.
        super().drain_events(connection, timeout=self.polling_interval)
