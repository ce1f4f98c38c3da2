"""The command for a real GPU, on the emulator."""

import sys

import pytest

from harness import figures
from tests.gpu import steps
from tests.gpu.__main__ import main as gpu_command

pytestmark = pytest.mark.only_for()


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
