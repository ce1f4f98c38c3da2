"""What each step of `python -m tests.gpu` runs, and how its processes are kept to their time."""

import contextlib
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import time

from harness.build import ROOT
from tests.gpu import checks

SANITIZERS = ["memcheck", "racecheck", "synccheck"]
NAMES = ["checks", "xla", *SANITIZERS, "benchmark"]
_MOST_PROCESSES = 12  # Each takes half a gigabyte of the GPU's memory.


def _python(module, *arguments):
    return [sys.executable, "-u", "-m", module, *map(str, arguments)]


def _sanitizer(tool):
    return ["compute-sanitizer", f"--tool={tool}", "--error-exitcode=1"]


def reason_to_skip(step, library):
    if step == "xla" and not importlib.util.find_spec("jax"):
        return "JAX is not installed"
    if step not in SANITIZERS:
        return None
    if not shutil.which("compute-sanitizer"):
        return "compute-sanitizer is not installed"
    code = f"import ctypes; ctypes.CDLL({str(library)!r}).TfRoiFree(None)"
    probe = [*_sanitizer(step), sys.executable, "-c", code]
    answer = subprocess.run(probe, capture_output=True, text=True, timeout=60).stdout
    return "compute-sanitizer refuses this device" if "not supported" in answer else None


def commands(step, library, figures, patterns):
    """The processes of a step, which run side by side. Most of a check is its reference's time."""
    if step == "benchmark":
        return [_python("benchmarks.gpu", library, figures, *patterns or ["*"])]
    command = _python(
        "tests.gpu." + ("through_xla" if step == "xla" else "checks"), library, *patterns
    )
    if step in SANITIZERS:
        command = _sanitizer(step) + command
    count = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)
    return [["env", f"{checks.SHARE}={i}/{count}", *command] for i in range(count)]


def run(commands, most_seconds):
    """Returns the outcome in words. The processes write to our own output."""
    deadline = time.monotonic() + most_seconds
    # The processes share the cores and the GPU's memory.
    shared = {"OPENBLAS_NUM_THREADS": "1", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    processes = [
        subprocess.Popen(command, cwd=ROOT, env=os.environ | shared, start_new_session=True)
        for command in commands
    ]
    try:
        codes = [process.wait(max(deadline - time.monotonic(), 0)) for process in processes]
    except subprocess.TimeoutExpired:
        return "failed: out of time"
    finally:
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # With what a sanitizer has started.
            process.wait()
    return "failed" if any(codes) else "passed"
