"""The worker's and admins' heavier work, at 1,000 scans and at many."""

from benchmarks.scale.installations import Installation, parser, row
from benchmarks.scale.reading import SMALL


def main() -> None:
    options = parser(__doc__).parse_args()
    large = Installation(options.folder, options.scans)
    small = Installation(options.folder, SMALL, like=large)
    few, many = small.module("chores"), large.module("chores")
    row("Milliseconds", f"{small.count:,}", f"{large.count:,}")
    for name in few:
        row(name, few[name], many[name])


if __name__ == "__main__":
    main()
