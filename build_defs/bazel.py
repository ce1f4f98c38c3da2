"""Finds or fetches Bazel, and runs it against this Python's TensorFlow.

`python -m build_defs.bazel build //...` is `bazelisk build //...` for machines without bazelisk.
"""

import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from build_defs import compilers, conda_tools, find_tensorflow

ROOT = Path(__file__).resolve().parent.parent
VERSION = (ROOT / ".bazelversion").read_text().strip()
OUTPUT_BASE = ROOT / "build" / "bazel"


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


def _environment(manylinux: bool) -> dict[str, str]:
    tensorflow = find_tensorflow.installed()
    return {
        **os.environ,
        "PYTHONPATH": tensorflow.site_packages,
        "TF_ROI_PYTHON": sys.executable,
        "TF_ROI_TENSORFLOW_VERSION": tensorflow.version,
        **compilers.cuda_variables(tensorflow.name, manylinux),
        **(compilers.manylinux_variables() if manylinux else {}),
    }


def run(*arguments: str, output_base: Path = OUTPUT_BASE) -> None:
    """Runs Bazel with a command and its arguments."""
    environment = _environment(manylinux="--config=manylinux" in arguments)
    # The tests ask for their programs again, and a new server takes ten seconds to answer.
    command = [*find_bazel(), f"--output_base={output_base}", "--max_idle_secs=300", *arguments]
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
