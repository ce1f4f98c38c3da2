"""Chooses nvcc, its host compiler and the GPUs to build for, and fetches what the machine lacks."""

import ctypes.util
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from build_defs import conda_tools

# Older ones lack cudaLaunchKernelEx. Code from newer ones needs driver 580, where TensorFlow's
# wheels run on 525.
_FITTING_NVCC = range(1108, 1300)


def fetch_nvcc() -> str:
    return str(conda_tools.fetch("cuda-nvcc-impl=12.9", "cuda-cudart-static=12.9") / "bin" / "nvcc")


def _fetch_old_compiler(name: str) -> str:
    """`gcc` or `g++` 12 with the headers of glibc 2.28, which every fitting nvcc accepts."""
    machine = platform.machine()
    target = "linux-" + machine.removeprefix("x86_")
    prefix = conda_tools.fetch(f"gxx_impl_{target}=12", f"sysroot_{target}=2.28")
    return str(prefix / "bin" / f"{machine}-conda-linux-gnu-{name}")


def _fits_tensorflow(nvcc: str) -> bool:
    answer = subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout
    release = re.search(r"release (\d+)\.(\d+)", answer)
    return bool(release and 100 * int(release[1]) + int(release[2]) in _FITTING_NVCC)


def _accepts_host_compiler(nvcc: str) -> bool:
    """nvcc refuses a g++ that is newer than itself, and its headers clash with a newer glibc's."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "probe.cu").write_text("#include <sstream>\n")
        command = [nvcc, "-std=c++17", "--ptx", "probe.cu"]
        return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


def _machines_architectures() -> str:
    if not shutil.which("nvidia-smi"):
        return ""
    command = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    answer = subprocess.run(command, capture_output=True, text=True).stdout
    capabilities = re.findall(r"^(\d+)\.(\d)$", answer, re.MULTILINE)
    return ",".join(sorted({major + minor for major, minor in capabilities}))


def _architectures() -> str | None:
    """Empty for the default ones, and None for the GPUs of a machine that has none."""
    chosen = os.environ.get("TF_ROI_CUDA_ARCHITECTURES", "")
    if chosen == "native":
        return _machines_architectures() or None
    if chosen and not re.fullmatch(r"\s*\d{2,3}\s*(,\s*\d{2,3}\s*)*", chosen):
        raise SystemExit(
            f"TF_ROI_CUDA_ARCHITECTURES is {chosen!r}, but must be like 90, 80,90 or native."
        )
    return chosen


def cuda_variables(tensorflow_name: str, manylinux: bool) -> dict[str, str]:
    """What cuda_repository.bzl reads."""
    switch, nvcc = os.environ.get("TF_ROI_CUDA", ""), os.environ.get("TF_ROI_NVCC")
    if switch not in ("", "0", "1"):
        raise SystemExit(f"TF_ROI_CUDA is {switch!r}, but must be 0, 1 or unset.")
    on_path, architectures = shutil.which("nvcc"), _architectures()
    has_cuda = nvcc or on_path or ctypes.util.find_library("cuda")
    useful = has_cuda and architectures is not None and not tensorflow_name.endswith("-cpu")
    if switch == "0" or not (switch or useful):
        return {"TF_ROI_CUDA": "0"}
    if nvcc and not shutil.which(nvcc):
        raise SystemExit(f"TF_ROI_NVCC is {nvcc!r}, which is no program.")
    if not nvcc:
        nvcc = on_path if on_path and _fits_tensorflow(on_path) else fetch_nvcc()
        if on_path not in (None, nvcc):
            print(
                f"Using {nvcc}, whose code runs on every driver that TensorFlow runs on. "
                f"TF_ROI_NVCC={on_path} would use the one on PATH.",
                file=sys.stderr,
            )
    host = os.environ.get("TF_ROI_NVCC_HOST_COMPILER", "")
    if not host and (manylinux or not _accepts_host_compiler(nvcc)):
        host = _fetch_old_compiler("g++")
    return {
        "TF_ROI_NVCC": nvcc,
        "TF_ROI_NVCC_HOST_COMPILER": host,
        "TF_ROI_CUDA_ARCHITECTURES": architectures or "",
    }


def manylinux_variables() -> dict[str, str]:
    """Makes Bazel build libraries that ask no more of a system than manylinux_2_28 allows."""
    old_runtime = conda_tools.fetch("libstdcxx-ng=8.5") / "lib" / "libstdc++.so.6"
    return {
        "CC": _fetch_old_compiler("gcc"),
        # The C++ runtime must be the process's own, since streams pass between us and TensorFlow.
        # So only what the oldest allowed one lacks is linked in.
        "BAZEL_LINKLIBS": f"{old_runtime}:-l%:libstdc++.a:-lm",
    }
