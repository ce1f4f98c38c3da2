"""The CUDA backend without a GPU: what nvcc makes of it, and how it runs on the emulator."""

import dataclasses
import os
import re
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from benchmarks import tasks, workloads
from benchmarks.gpu import ours, run
from benchmarks.gpu.device import Device
from build_defs import bazel
from tests import helpers
from tests.cases import roi_align, samples
from tests.gpu.__main__ import main as gpu_command
from tf_roi._library import OP_NAMES

needs_nvcc = pytest.mark.skipif(
    not tf_roi.build_info()["cuda_architectures"], reason="built without CUDA"
)
BARRIERS = [
    f"{path.name}:{number}"
    for path in sorted((helpers.ROOT / "cc" / "cuda").iterdir())
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if "__syncthreads()" in line
]
GLUE_CASES = samples.first(10) | {
    name: roi_align.cases()[name] for name in ("many_levels_avg", "no_boxes_max")
}


@pytest.fixture(scope="session")
def built():
    return bazel.build("//cc/testing:all") / "cc"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def run_sanitized(library, runtime, *patterns, **environment):
    # ThreadSanitizer cannot cope with the wide address randomisation of recent kernels.
    command = ["setarch", "--addr-no-randomize", "env"]
    command += ["LD_PRELOAD=" + output_of("gcc", f"-print-file-name=lib{runtime}.so").strip()]
    command += [sys.executable, "-m", "tests.gpu.checks", library, *patterns]
    options = {"ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "halt_on_error=1"}
    environment = os.environ | options | {"OPENBLAS_NUM_THREADS": "1"} | environment
    return subprocess.run(
        command, cwd=helpers.ROOT, env=environment, capture_output=True, text=True
    )


# ThreadSanitizer is slow, so of the random cases it takes those with a seed below 4.
@pytest.mark.parametrize(
    ("name", "runtime", "patterns"),
    [("address", "asan", ["*"]), ("thread", "tsan", ["*[!0-9]", "*_[0-3]"])],
)
def test_checks_pass_under_sanitizer(built, name, runtime, patterns):
    done = run_sanitized(built / "testing" / f"libemulated_{name}.so", runtime, *patterns)
    assert done.returncode == 0, done.stderr
    assert "checks passed" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("barrier", BARRIERS)
def test_removing_a_barrier_is_caught(built, barrier):
    library = built / "testing" / "libemulated_thread.so"
    patterns = [
        "align_crowd*_avg",
        "align_many_channels_first_avg",
        "align_many_small_boxes_avg",
        "box_gradient_many_channels_avg",
    ]
    patterns = patterns[-1:] if barrier.startswith("box_gradient") else patterns[:-1]
    done = run_sanitized(library, "tsan", *patterns, TF_ROI_SKIP_BARRIER=barrier)
    assert done.returncode != 0
    assert re.search("ThreadSanitizer|AssertionError|CUDA emulator", done.stderr), done.stderr


def test_removing_a_bounds_check_is_caught(built):
    done = run_sanitized(built / "testing" / "libemulated_unchecked.so", "asan", "*channels_first*")
    assert re.search("AddressSanitizer: heap-.*TransposeKernel", done.stderr, re.DOTALL), (
        done.stderr
    )


@pytest.fixture(scope="session")
def on_emulator(built):
    """Wraps a function so that its ops run the GPU OpKernels, over the emulator."""
    tf.load_library(str(built / "testing" / "libemulated_ops.so"))

    def wrap(function):
        def labelled(*inputs):
            labels = dict.fromkeys(OP_NAMES, "emulated")
            with tf.device("CPU"), tf.compat.v1.get_default_graph()._kernel_label_map(labels):
                return function(*inputs)

        return tf.function(labelled, autograph=False)

    return wrap


@pytest.mark.parametrize("name", GLUE_CASES)
def test_gpu_op_kernels(on_emulator, name):
    helpers.conforms(GLUE_CASES[name], on_emulator)


def test_gpu_op_kernel_gives_nan_for_a_bad_box_and_reports_a_failed_launch(
    on_emulator, monkeypatch
):
    align = on_emulator(
        lambda boxes: tf_roi.roi_align(helpers.ramp(4, 4), boxes, 1, box_format="xyxy")
    )
    boxes = tf.constant([[1, 1, 3, 3], [0, 0, np.inf, 1]])
    np.testing.assert_array_equal(align(boxes).numpy().ravel(), [7.5, np.nan])
    monkeypatch.setenv("TF_ROI_FAIL_LAUNCHES", "1")
    with pytest.raises(tf.errors.InternalError, match="invalid configuration"):
        align(boxes)
    assert align(boxes[:0]).shape[0] == 0  # Launches nothing.


def test_gpu_command_on_the_emulator(built, capsys):
    library = str(built / "testing" / "libemulated_plain.so")
    gpu_command(["--library", library, "--steps", "checks", "--only", "align_random_?"])
    assert "10 checks passed" in capsys.readouterr().out


def test_gpu_benchmark_on_the_emulator(built):
    device = Device(built / "testing" / "libemulated_plain.so")
    stopwatch = run.Stopwatch(device, flush_bytes=1 << 12, rounds=1)
    work = workloads.RoiWorkload(2, (40, 48), (4, 8), 8, 3, (8, 30), 2, 2, objects=2)
    named = [("tiny", tasks.RoiTask(work, backward, 1)) for backward in (False, True)]
    named += [
        ("pool", tasks.RoiPoolTask(dataclasses.replace(work, strides=(4,)), True, 1)),
        ("max_pool", tasks.MaxPoolTask(((1, 5, 6, 4), 3, 2, 1), True, 1)),
        *(("coder", tasks.CoderTask((2, 3), decodes, 1)) for decodes in (False, True)),
    ]

    def itself(task, dtype, deterministic):
        return [getattr(ours, task.operator)(device, task, dtype)]

    def wrong(task, dtype, deterministic):
        [variant] = itself(task, dtype, deterministic)
        return [tasks.Variant(variant.run, lambda run: [x + 1 for x in variant.results(run)])]

    assert "| tiny + backward, bfloat16 |" in run.table(named, stopwatch, itself)
    with pytest.raises(SystemExit, match="disagrees"):
        run.table(named, stopwatch, wrong)


@needs_nvcc
def test_every_op_has_a_gpu_kernel_for_every_type():
    from tensorflow.python.framework import kernels

    assert len(OP_NAMES) > 10
    for name in OP_NAMES:
        registered = kernels.get_registered_kernels_for_op(name).kernel
        [kernel] = [kernel for kernel in registered if kernel.device_type == "GPU"]
        assert not kernel.constraint


@needs_nvcc
def test_cuda_runtime_is_linked_in():
    """An undefined symbol would be bound to TensorFlow's stub, which knows none of our kernels."""
    assert not re.findall(
        r"\b_*cuda\w+", output_of("nm", "-D", "--undefined-only", tf_roi.library_path())
    )
    assert "libcuda" not in output_of("readelf", "--dynamic", tf_roi.library_path())


@needs_nvcc
def test_no_register_spills(built):
    reports = "".join(path.read_text() for path in (built / "cuda").glob("*.ptxas.txt"))
    spills = re.findall(r"properties for (\S+)\n.* (\d+) bytes spill stores", reports)
    assert len(spills) > 50
    assert [name for name, size in spills if size != "0"] == []
