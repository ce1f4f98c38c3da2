"""The command for a real GPU, and its benchmark, on the emulator."""

import dataclasses
import sys

import pytest

from benchmarks import tasks
from benchmarks.gpu import figures, rows, run
from benchmarks.gpu.device import Device
from benchmarks.operators.box_coder import CoderTask
from benchmarks.operators.matching import MatchTask
from benchmarks.operators.max_pool import MaxPoolTask
from benchmarks.operators.max_unpool import UnpoolTask
from benchmarks.operators.overlap import OverlapTask
from benchmarks.operators.paste import PasteTask
from benchmarks.operators.roi_align import AlignTask
from benchmarks.operators.roi_pool import RoiPoolTask
from benchmarks.operators.rotated_align import RotatedTask
from benchmarks.operators.suppression import NmsTask, NmsWorkload
from benchmarks.regions import RoiWorkload
from tests.gpu import steps
from tests.gpu.__main__ import main as gpu_command


@pytest.fixture
def command(built, tmp_path, monkeypatch):
    """Runs it on a few checks. Returns its exit status, and each step's outcome."""
    monkeypatch.setattr(steps, "_MOST_PROCESSES", 1)

    def run_steps(*names):
        path, library = tmp_path / "figures.json", built / "testing" / "libemulated_plain.so"
        arguments = ["--library", library, "--figures", path, "--only", "align_random_?"]
        status = gpu_command([*map(str, arguments), "--steps", *names])
        return status, {name: step["outcome"] for name, step in figures.read(path)["steps"].items()}

    return run_steps


@pytest.fixture
def refusing_sanitizer(tmp_path, monkeypatch):
    program = tmp_path / "compute-sanitizer"
    program.write_text("#!/bin/sh\necho '========= Error: Device not supported'\nexit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")


@pytest.mark.usefixtures("refusing_sanitizer")
def test_a_sanitizer_that_refuses_the_device_is_skipped(command, capfd):
    skipped = "skipped: compute-sanitizer refuses this device"
    assert command("checks", "memcheck") == (0, {"checks": "passed", "memcheck": skipped})
    assert "10 checks passed" in capfd.readouterr().out


@pytest.mark.usefixtures("refusing_sanitizer")
def test_a_failure_is_recorded_and_the_rest_goes_on(command, capfd, monkeypatch):
    monkeypatch.setenv("TF_ROI_FAIL_LAUNCHES", "9")
    status, outcomes = command("checks", "racecheck")
    assert (status, outcomes["checks"], list(outcomes)) == (1, "failed", ["checks", "racecheck"])
    assert "10 of 10 checks failed" in capfd.readouterr().err


def test_a_step_is_stopped_when_its_time_is_up():
    endless = [sys.executable, "-c", "import signal; signal.pause()"]
    assert steps.run([endless, endless], 0.1) == "failed: out of time"


def test_benchmark(built):
    device = Device(built / "testing" / "libemulated_plain.so")
    stopwatch = run.Stopwatch(device, flush_bytes=1 << 12, rounds=1)
    work = RoiWorkload(2, (40, 48), (4, 8), 8, 3, (8, 30), 2, 2, objects=2)
    named = [("tiny", AlignTask(work, backward, 1)) for backward in (False, True)]
    named += [
        ("rotated", RotatedTask(work, True, 1)),
        ("pool", RoiPoolTask(dataclasses.replace(work, strides=(4,)), True, 1)),
        ("max_pool", MaxPoolTask(((1, 5, 6, 4), 3, 2, 1), True, 1)),
        ("max_unpool", UnpoolTask((1, 4, 6, 4), True, 1)),
        ("iou", OverlapTask(9, False, 1)),
        ("nms", NmsTask(NmsWorkload(2, 20, 3, True, 0.5, 0.05, 5), False, 1)),
        ("match", MatchTask((2, 3), 4, False, 1, image_size=(16, 24))),
        ("paste", PasteTask(2, 4, (20, 30), False, 1)),
        *((f"coder_{x}", CoderTask((2, 3), x, False, 1)) for x in (False, True)),
    ]
    chosen = [row for name, task in named for row in rows.of_task(name, task)]

    def itself(task, dtype):
        return [rows.of_task("", task)[0].ours(device)]

    def wrong(task, dtype):
        [variant] = itself(task, dtype)
        return [tasks.Variant(variant.run, lambda run: [2 * x + 1 for x in variant.results(run)])]

    found = dict(run.measure(chosen, stopwatch, itself))
    assert "tiny + backward, bfloat16" in found
    assert all(set(times) == {"tf_roi", "pytorch", "floor"} for times in found.values())
    found = dict(run.measure(chosen, stopwatch, wrong))
    assert all("disagrees" in found[x.name]["failure"] for x in chosen if x.dtype == "float32")
