"""Builds, tests and benchmarks the CUDA kernels on a GPU.

Needs nvcc, NumPy and torchvision, and JAX for the step through XLA.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from harness import build, figures
from tests.cases import memo
from tests.gpu import steps


def _hardware():
    if not shutil.which("nvidia-smi"):
        return "no GPU"
    command = ["nvidia-smi", "--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    answer = subprocess.run(command, capture_output=True, text=True).stdout
    return answer.strip().replace(", ", ", driver ")


def _run_step(step, library, options):
    """Records the outcome, and returns it."""
    print(f"== {step}", flush=True)
    start = time.monotonic()
    if reason := steps.reason_to_skip(step, library):
        outcome = f"skipped: {reason}"
    else:
        commands = steps.commands(step, library, options.figures, options.only)
        outcome = steps.run(commands, options.seconds)
    found = {"outcome": outcome, "seconds": round(time.monotonic() - start), "only": options.only}
    found |= {"hardware": _hardware(), **build.origin(library)}
    figures.record(options.figures, "steps", step, found)
    print(f"== {step} {outcome}, in {found['seconds']} s", flush=True)
    return outcome


def _parse(arguments):
    parser = argparse.ArgumentParser(prog="python -m tests.gpu", description=__doc__)
    add = parser.add_argument
    choices = [*steps.NAMES, "sanitizer"]
    add("--steps", nargs="+", choices=choices, default=steps.NAMES, help="sanitizer is all three")
    add("--only", nargs="+", default=[], help="patterns of checks or workloads")
    add("--build", metavar="ARCHITECTURE", help="only build the library, such as for 90")
    add("--library", type=Path, help="one that is already built")
    add("--figures", type=Path, default=build.ROOT / "output" / "gpu.json", help="is added to")
    add("--seconds", type=float, default=540, help="after which a step is stopped")
    options = parser.parse_args(arguments)
    options.figures = options.figures.resolve()
    return options


def main(arguments=None):
    """Returns the exit status."""
    options = _parse(arguments)
    if options.build:
        print(build.build(options.build))
        return 0
    library = (options.library or build.build()).resolve()
    chosen = options.steps + steps.SANITIZERS * ("sanitizer" in options.steps)
    with (
        tempfile.TemporaryDirectory() as references,
        mock.patch.dict(os.environ, {memo.VARIABLE: references, **os.environ}),
    ):
        outcomes = [_run_step(step, library, options) for step in steps.NAMES if step in chosen]
    print(f"The figures are in {options.figures}")
    return int(any(outcome.startswith("failed") for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
