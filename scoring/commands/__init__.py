"""The commands that need no database.

Each module has `add_arguments(parser)` and `run(options) -> exit status`, and imports heavy
libraries inside `run`, so that `--help` answers at once.
"""
