"""The `oct-triage` command. Django starts only for the commands that need an installation."""

import argparse
import os
import sys
from difflib import get_close_matches
from importlib import import_module

from scoring.errors import InputError
from triage import __version__
from triage.errors import StoreUnavailable

# Each module has add_arguments(parser) and run(options).
STANDALONE = {
    "demo": ("triage.operations.demo", "Try the product on a throwaway installation"),
    "score": ("scoring.commands.score", "Score scans, with no database"),
    "fit": ("scoring.commands.fit", "Fit a model"),
    "evaluate": ("scoring.commands.evaluate", "Measure a model on labelled folders"),
    "threshold": ("scoring.commands.threshold", "Choose a threshold from scores and labels"),
}
DJANGO = {
    "serve": "Run the web server, workers and scheduler",
    "run": "Run one of the processes of serve",
    "import": "Import and score a folder of scans",
    "watch": "Take scans from the watched folder, without serve",
    "receive": "Receive DICOM, without serve",
    "user": "Add a user, give one a token, or let one back in",
    "status": "Say whether workers, database, broker and storage are well",
    "verify": "Check the audit trail and the stored files",
    "backup": "Copy the whole installation, while it runs",
    "restore": "Bring a backup back, into a new installation",
    "report": "Write a report, an export or a result",
    "site": "Add a site",
}


def main() -> int:
    match sys.argv[1:]:
        case [] | ["help"]:
            sys.argv[1:] = ["--help"]
        case ["help", name] if not name.startswith("-"):
            sys.argv[1:] = [name, "--help"]
        case ["version"]:
            sys.argv[1:] = ["--version"]
    name = sys.argv[1]
    try:
        if name in STANDALONE or name.startswith("-"):
            options = _parser(name).parse_args()
            status: int = options.run(options)
            return status
        return _run_django(name)
    except (InputError, StoreUnavailable) as error:
        print(f"oct-triage: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="oct-triage",
        description="Rank retinal OCT scans for screening.",
        epilog="Django's own commands, such as migrate, work too.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in DJANGO.items():
        commands.add_parser(name, help=summary)
    for name, (module_name, summary) in STANDALONE.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = import_module(module_name)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _run_django(name: str) -> int:
    import django
    from django.core.management import execute_from_command_line, get_commands
    from django.db import Error

    os.environ["DJANGO_SETTINGS_MODULE"] = "triage.config.settings"
    if name not in (*DJANGO, "help"):
        django.setup()
        if name not in get_commands():
            near = get_close_matches(name, [*DJANGO, *STANDALONE, "migrate"], n=1)
            advice = f"Did you mean {near[0]}?" if near else "See `oct-triage --help`."
            raise InputError(f"There is no command {name!r}. {advice}")
    try:
        execute_from_command_line(sys.argv)
    except Error as error:
        from triage.core.outages import outage

        if "--traceback" in sys.argv or not (cause := outage(error)):
            raise
        first_line = str(error).partition("\n")[0]
        raise InputError(f"{cause} {first_line}") from error
    return 0
