"""CPU time of each command that ends by itself, on an input and on one ten times as large.

    python -m benchmarks.commands [--bscans 100]

A ratio over 10 means work that grows faster than the job. The small column is mostly start-up.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.bulk_import import timed, write_study

GROWTH = 10
REVIEWS_A_SCAN = 100


def write_reviews(path: Path, count: int) -> None:
    random = np.random.default_rng(0)
    labels = random.random(count) < 0.3
    rows = np.column_stack([np.arange(count) // 2, random.normal(2.5 * labels), labels])
    np.savetxt(path, rows, "%d,%.4f,%d", header="patient_id,score,label", comments="")


def measure(folder: Path, bscans: int) -> dict[str, float]:
    home, scans, backup = folder / "home", folder / "bscans", folder / "backup"
    write_study(folder, 0, bscans)
    write_reviews(folder / "reviews.csv", bscans * REVIEWS_A_SCAN)
    timed(home, "migrate")
    commands = {
        "--help": ["--help"],
        "score": ["score", scans, "--each-image"],
        "threshold": ["threshold", folder / "reviews.csv"],
        "import": ["import", scans, "--each-image"],
        "import, again": ["import", scans, "--each-image"],
        "user add": ["user", "add", "robot", "--role=admin", "--token"],
        "verify": ["verify"],
        **{
            f"report {name}": ["report", name, "--out", folder / name]
            for name in ("programme.pdf", "audit.csv", "results-pdf.tar")
        },
        "backup": ["backup", backup],
    }
    seconds = {name: timed(home, *arguments)[1] for name, arguments in commands.items()}
    seconds["restore"] = timed(folder / "restored", "restore", backup)[1]
    # With no worker running, these exit 1.
    for words in ("status", "status --here scoring"):
        seconds[words] = timed(home, *words.split(), check=False)[1]
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bscans", type=int, default=100)
    sizes = [parser.parse_args().bscans * factor for factor in (1, GROWTH)]
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        small, large = map(measure, (Path(one), Path(other)), sizes)
    print(f"| CPU seconds | {sizes[0]:,} B-scans | {sizes[1]:,} B-scans | Ratio |")
    print("|---|---|---|---|")
    for name, seconds in small.items():
        print(f"| `{name}` | {seconds:.2f} | {large[name]:.2f} | {large[name] / seconds:.1f} |")


if __name__ == "__main__":
    main()
