"""Runs the checks on one build: `python -m tests.gpu.checks LIBRARY [PATTERN...]`."""

import fnmatch
import sys

from benchmarks.gpu.device import Device
from tests import records


def all_checks():
    return records.gather(lambda record: record.backend_checks())


def run(device, *patterns):
    checks = all_checks()
    names = [n for n in checks if any(fnmatch.fnmatch(n, p) for p in patterns or ["*"])]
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
