"""Builds, tests and benchmarks the CUDA kernels on a GPU.

Needs nvcc, NumPy and torchvision, and JAX for the step through XLA.
"""

import argparse
import fnmatch
import importlib.util
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks import operators
from benchmarks.gpu import build, run
from benchmarks.gpu.device import Device
from tests.gpu import checks

STEPS = ["checks", "xla", "sanitizer", "benchmark"]
SANITIZER_TOOLS = ["memcheck", "racecheck", "synccheck"]


def sanitize(library, patterns):
    def run_tool(tool):
        command = ["compute-sanitizer", f"--tool={tool}", "--error-exitcode=1", sys.executable]
        command += ["-m", "tests.gpu.checks", str(library), *patterns]
        return subprocess.run(command, cwd=build.ROOT, capture_output=True, text=True)

    with ThreadPoolExecutor() as pool:
        for tool, done in zip(SANITIZER_TOOLS, pool.map(run_tool, SANITIZER_TOOLS), strict=True):
            print(f"{tool}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}", flush=True)
            if done.returncode:
                sys.exit(f"compute-sanitizer's {tool} failed")


def xla_headers():
    """None without JAX. It is not imported, since it would take most of the GPU's memory."""
    found = importlib.util.find_spec("jaxlib")
    return found and f"{found.submodule_search_locations[0]}/include"


def through_xla(library):
    if not xla_headers():
        print("JAX is not installed, so the FFI handler is not checked")
        return
    subprocess.run(
        [sys.executable, "-m", "tests.gpu.through_xla", str(library)], cwd=build.ROOT, check=True
    )


def benchmark(library, patterns):
    from benchmarks.gpu import pytorch  # The other steps work without it.

    names = [n for n in sorted(operators.TASKS) if any(fnmatch.fnmatch(n, p) for p in patterns)]
    chosen = (
        (n, operators.TASKS[n](backward, 1)) for n in names for backward in operators.passes(n)
    )
    print(
        run.table(chosen, run.Stopwatch(Device(library)), pytorch.variants), pytorch.description()
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.gpu", description=__doc__)
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns of checks or workloads")
    parser.add_argument("--library", help="one that is already built")
    options = parser.parse_args(arguments)
    library = options.library or build.build(build.ROOT / "build" / "gpu", xla_headers())
    if "checks" in options.steps:
        checks.run(Device(library), *options.only)
    if "xla" in options.steps:
        through_xla(library)
    if "sanitizer" in options.steps:
        sanitize(library, options.only)
    if "benchmark" in options.steps:
        benchmark(library, options.only)


if __name__ == "__main__":
    main()
