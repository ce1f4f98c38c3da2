"""Finds or fetches Bazel, and runs it against this Python's TensorFlow.

`python -m build_defs.bazel build //...` is `bazelisk build //...` for machines without bazelisk.
"""

import ctypes.util
import os
import shlex
import shutil
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

from build_defs import conda_tools

ROOT = Path(__file__).resolve().parent.parent
VERSION = (ROOT / ".bazelversion").read_text().strip()
OUTPUT_BASE = ROOT / "build" / "bazel"


def tensorflow_distribution() -> metadata.Distribution:
    for name in ("tensorflow", "tensorflow-cpu", "tf-nightly"):
        try:
            return metadata.distribution(name)
        except metadata.PackageNotFoundError:
            continue
    raise SystemExit("tf_roi is built against the installed TensorFlow. Install tensorflow first.")


def _fits(bazel: str) -> bool:
    """Another major version has other built-in rules, and Bazel 9 has no WORKSPACE."""
    answer = subprocess.run([bazel, "--version"], capture_output=True, text=True, cwd=ROOT).stdout
    major, minor = VERSION.split(".")[0], answer.partition(".")[2].partition(".")[0]
    # The repository rules call getenv, which came in 7.1.
    return answer.startswith(f"bazel {major}.") and minor != "0"


def _fetched_bazel() -> list[str]:
    prefix = conda_tools.fetch(f"bazel={VERSION}")
    root = prefix / "share" / "bazel"
    # Bazel calls its installation corrupt unless the files are dated years ahead.
    year = 365 * 24 * 3600
    for path in (root / "install").rglob("*"):
        if path.is_file() and path.stat().st_mtime < time.time() + 9.5 * year:
            os.utime(path, (time.time() + 10 * year,) * 2)
    return [
        str(prefix / "bin" / "bazel-real"),
        f"--output_user_root={root}",
        f"--server_javabase={prefix / 'lib' / 'jvm'}",
    ]


def find_bazel() -> list[str]:
    """$BAZEL, else bazelisk or a fitting bazel on PATH, else the pinned one from conda-forge."""
    if os.environ.get("BAZEL"):
        return shlex.split(os.environ["BAZEL"])
    for name in ("bazelisk", "bazel"):
        path = shutil.which(name)
        if path and _fits(path):
            return [path]
    return _fetched_bazel()


def _nvcc_to_fetch() -> bool:
    wanted = os.environ.get("TF_ROI_CUDA", "")
    if wanted not in ("", "0", "1"):
        raise SystemExit(f"TF_ROI_CUDA is {wanted!r}, but must be 0, 1 or unset.")
    if wanted == "0" or os.environ.get("TF_ROI_NVCC") or shutil.which("nvcc"):
        return False
    return wanted == "1" or ctypes.util.find_library("cuda") is not None


def run(*arguments: str, output_base: Path = OUTPUT_BASE) -> None:
    """Runs Bazel with a command and its arguments."""
    environment = os.environ | {
        "TF_ROI_PYTHON": sys.executable,
        "TF_ROI_TENSORFLOW_VERSION": tensorflow_distribution().version,
    }
    if _nvcc_to_fetch():
        # TensorFlow's wheel uses CUDA 12, so any driver that it runs on also runs these kernels.
        prefix = conda_tools.fetch("cuda-nvcc-impl=12.9", "cuda-cudart-static=12.9")
        environment["TF_ROI_NVCC"] = str(prefix / "bin" / "nvcc")
    command = [*find_bazel(), f"--output_base={output_base}", "--max_idle_secs=30", *arguments]
    if subprocess.run(command, cwd=ROOT, env=environment).returncode:
        raise SystemExit(f"This failed: {shlex.join(command)}")


def build(*targets: str, config: str | None = None) -> Path:
    """Returns the folder of what it builds. A `config` with another compiler has its own cache."""
    base = OUTPUT_BASE.with_name(f"bazel-{config}") if config else OUTPUT_BASE
    flags = shlex.split(os.environ.get("TF_ROI_BAZEL_FLAGS", ""))
    run("build", *flags, *([f"--config={config}"] if config else []), *targets, output_base=base)
    return next(base.glob("execroot/tf_roi/bazel-out/*-opt/bin"))


if __name__ == "__main__":
    run(*sys.argv[1:])
