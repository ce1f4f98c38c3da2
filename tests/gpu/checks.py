"""Runs the checks on one build: `python -m tests.gpu.checks LIBRARY [PATTERN...]`."""

import fnmatch
import os
import sys
import traceback

from harness.device import Device
from tests import records

# Set to 2/4, it makes a process take every fourth check, from the third.
SHARE = "TF_ROI_SHARE_OF_CHECKS"


def all_checks():
    return records.gather(lambda record: record.backend_checks())


def _matches(name, patterns):
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)


def run(device, *patterns):
    """A pattern with a minus in front leaves checks out. A failure does not stop the others."""
    checks = all_checks()
    wanted = [pattern for pattern in patterns if not pattern.startswith("-")] or ["*"]
    unwanted = [pattern[1:] for pattern in patterns if pattern.startswith("-")]
    names = [name for name in checks if _matches(name, wanted) and not _matches(name, unwanted)]
    assert names, f"no check matches {patterns}"
    first, step = map(int, os.environ.get(SHARE, "0/1").split("/"))
    names, failed = names[first::step], []
    for name in names:
        try:
            checks[name](device)
        except Exception:
            print(f"{name} failed: {traceback.format_exc(limit=-2)}", file=sys.stderr)
            failed.append(name)
    assert not failed, f"{len(failed)} of {len(names)} checks failed: {failed}"
    print(f"{len(names)} checks passed")


if __name__ == "__main__":
    run(Device(sys.argv[1]), *sys.argv[2:])
