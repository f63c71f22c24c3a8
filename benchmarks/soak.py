"""The counts of a full-size soak, and then how soon work resumes after each harm.

    .ci/with-servers python -m benchmarks.soak [--scans 1000] [--seed 1] [--repeats 3]

Without `.ci/with-servers` it uses the embedded database and broker.
"""

import argparse
import io
import tempfile
import time
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from statistics import median

from tests.faults import invariants
from tests.faults.harness import running
from tests.faults.injectors import HARMS
from tests.faults.soak import Soak


@contextmanager
def installation():
    """Its log is shown only if something goes wrong."""
    log = io.StringIO()
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            redirect_stdout(log),
            running(Path(folder)) as rig,
        ):
            yield rig
    except Exception:
        print(log.getvalue())
        raise


def seconds_to_resume(rig, harm):
    """From the harm until the scan that was in the model, and a new one, are both ranked."""
    name = f"resume-{len(rig.accepted)}"
    with rig.in_mid_score(name):
        began = time.monotonic()
        harm(rig)
    rig.scored(name)
    rig.send(f"{name}-next")
    rig.scored(f"{name}-next")
    seconds = time.monotonic() - began
    # What was killed may still be starting, and would slow the next measurement.
    time.sleep(3)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=1000, help="0 leaves out the soak")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3, help="0 leaves out the times")
    options = parser.parse_args()
    if options.scans:
        with installation() as rig:
            counts = Soak(rig, options.scans, options.seed).run()
        for name, count in counts.items():
            print(f"{count:7,}  {name}")
    if options.repeats:
        with installation() as rig:
            times = {
                name: [seconds_to_resume(rig, harm) for _ in range(options.repeats)]
                for name, harm in HARMS.items()
            }
            assert not invariants.check(rig)
        for name, seconds in times.items():
            print(f"{median(seconds):5.1f} s, at most {max(seconds):4.1f} s  {name}")


if __name__ == "__main__":
    main()
