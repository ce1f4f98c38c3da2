"""Runs the checks on one build: `python -m tests.gpu.checks LIBRARY [PATTERN...]`."""

import fnmatch
import sys

from benchmarks.gpu.device import Device
from tests import records


def all_checks():
    return records.gather(lambda record: record.backend_checks())


def _matches(name, patterns):
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)


def run(device, *patterns):
    """A pattern with a minus in front leaves checks out."""
    checks = all_checks()
    wanted = [pattern for pattern in patterns if not pattern.startswith("-")] or ["*"]
    unwanted = [pattern[1:] for pattern in patterns if pattern.startswith("-")]
    names = [name for name in checks if _matches(name, wanted) and not _matches(name, unwanted)]
    assert names, f"no check matches {patterns}"
    for name in names:
        try:
            checks[name](device)
        except BaseException:
            print(f"{name} failed", file=sys.stderr)
            raise
    print(f"{len(names)} checks passed")


if __name__ == "__main__":
    run(Device(sys.argv[1]), *sys.argv[2:])
