#!/usr/bin/env python
from triage.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
