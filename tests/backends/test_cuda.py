"""The CUDA backend without a GPU: what nvcc makes of it, and how it runs on the emulator."""

import os
import re
import subprocess
import sys

import pytest

import tf_roi
from tests import records
from tests.support import kernels, processes, side_by_side

needs_nvcc = pytest.mark.skipif(
    not tf_roi.build_info()["cuda_architectures"], reason="built without CUDA"
)
needs_kernels = pytest.mark.skipif(not records.ALL, reason="this family runs on the host alone")
BARRIERS = [
    (path.relative_to(processes.ROOT), number)
    for path in sorted(processes.ROOT.glob("cc/**/cuda/**/*.*"))
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if "__syncthreads" in line
]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def run_sanitized(library, runtime, *patterns, **environment):
    # ThreadSanitizer cannot cope with the wide address randomisation of recent kernels.
    command = ["setarch", "--addr-no-randomize", "env"]
    command += ["LD_PRELOAD=" + output_of("gcc", f"-print-file-name=lib{runtime}.so").strip()]
    command += [sys.executable, "-m", "tests.gpu.checks", library, *patterns]
    options = {
        "ASAN_OPTIONS": "detect_leaks=0",
        "TSAN_OPTIONS": "halt_on_error=1 atexit_sleep_ms=0",
    }
    environment = os.environ | options | {"OPENBLAS_NUM_THREADS": "1"} | environment
    return subprocess.run(
        command, cwd=processes.ROOT, env=environment, capture_output=True, text=True
    )


# ThreadSanitizer is slow, so of the random cases it takes those with a seed below 4. It leaves out
# the repeats of a case, and the awkward cases' second maximum, which has the kernels of the first.
_RACES = ["*[!0-9]", "*_[0-3]", "-*_repeats*", "-*_onnx_max*"]


@needs_kernels
def test_checks_launch_every_kernel_and_pass_under_address_sanitizer(built, tmp_path):
    library, log = built / "testing" / "libemulated_address.so", tmp_path / "launched"
    done = run_sanitized(library, "asan", TF_ROI_LAUNCH_LOG=str(log))
    assert done.returncode == 0, done.stderr
    assert "checks passed" in done.stdout
    assert records.FAMILY or kernels.never_launched(library, log) == []


@pytest.mark.only_for
def test_a_kernel_that_no_check_launches_is_caught(built, tmp_path):
    library, log = built / "testing" / "libemulated_address.so", tmp_path / "launched"
    run_sanitized(library, "asan", "paste_*", TF_ROI_LAUNCH_LOG=str(log))
    missed = "\n".join(kernels.never_launched(library, log))
    assert "BidKernel" in missed
    assert "PasteKernel" not in missed


@needs_kernels
def test_checks_pass_under_thread_sanitizer(built):
    done = run_sanitized(built / "testing" / "libemulated_thread.so", "tsan", *_RACES)
    assert done.returncode == 0, done.stderr
    assert "checks passed" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(("path", "line"), BARRIERS, ids=str)
def test_removing_a_barrier_is_caught(built, path, line):
    library = built / "testing" / "libemulated_thread.so"
    # A file that is not one family's serves several.
    owners = [x for x in records.ALL if x.families[0] in path.parts] or records.ALL
    patterns = records.barrier_checks(owners)
    barrier = f"{path.name}:{line}"
    done = run_sanitized(library, "tsan", *patterns, TF_ROI_SKIP_BARRIER=barrier)
    if done.returncode == 0:  # It may guard what only other blocks read.
        done = side_by_side.run(built, *patterns, TF_ROI_SKIP_BARRIER=barrier)
    assert done.returncode != 0
    assert re.search("ThreadSanitizer|AssertionError|CUDA emulator", done.stderr), done.stderr


@pytest.mark.only_for
def test_removing_a_bounds_check_is_caught(built):
    done = run_sanitized(built / "testing" / "libemulated_unchecked.so", "asan", "*channels_first*")
    # A read far past the tensor may meet no memory at all.
    report = "AddressSanitizer: (heap-|SEGV).*TransposeKernel"
    assert re.search(report, done.stderr, re.DOTALL), done.stderr


@needs_nvcc
def test_cuda_runtime_is_linked_in():
    """An undefined symbol would be bound to TensorFlow's stub, which knows none of our kernels."""
    assert not re.findall(
        r"\b_*cuda\w+", output_of("nm", "-D", "--undefined-only", tf_roi.library_path())
    )
    assert "libcuda" not in output_of("readelf", "--dynamic", tf_roi.library_path())


@needs_nvcc
def test_no_kernel_uses_local_memory(built):
    """Spilt registers go there, and so does an array that is indexed at run time."""
    reports = "".join(path.read_text() for path in built.rglob("*.ptxas.txt"))
    pattern = r"properties for (\S+)\n +(\d+) bytes stack frame, (\d+) bytes spill stores"
    found = re.findall(pattern, reports)
    assert len(found) >= len(kernels.in_library(built / "testing" / "libemulated_address.so"))
    assert [name for name, *sizes in found if sizes != ["0", "0"]] == []
