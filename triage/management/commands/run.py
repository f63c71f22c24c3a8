import signal
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from triage import storage
from triage.core import queue
from triage.operations import installation, processes, supervisor


class Command(BaseCommand):
    help = "Run one of the processes that `serve` runs. `web` migrates, and the others wait for it."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        names = parser.add_subparsers(dest="name", required=True)
        web = names.add_parser("web")
        web.add_argument("--address", default="127.0.0.1", help="default 127.0.0.1")
        web.add_argument("--port", type=int, default=8000, help="default 8000; 0 picks one")
        for name in processes.BACKGROUND:
            names.add_parser(name)

    def handle(self, *, name: str, **options: Any) -> None:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        if name == "web":
            self.become_web(options["address"], options["port"])
        process = processes.background(name)
        installation.wait_until_prepared()
        storage.remove_stale_temp_files()
        if name == "scoring":
            queue.send(queue.LOAD_MODEL)
            queue.wake()
        process.replace_this_one()

    def become_web(self, address: str, port: int) -> None:
        with supervisor.listening(port, address) as listener:
            process = processes.web(listener)
            installation.wait_for_database()
            installation.prepare()
            self.stdout.write(f"OCT Triage is at {supervisor.address(listener)}")
            self.stdout.flush()
            process.replace_this_one()
