"""The processes in which the benchmark's libraries run."""

import contextlib
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from benchmarks.worker import Worker, free_memory
from harness.peers.environments import FLOOR

pytestmark = pytest.mark.only_for()


def test_only_the_largest_worker_is_restarted_to_free_memory():
    with contextlib.closing(Worker(FLOOR)) as small, contextlib.closing(Worker(FLOOR)) as large:
        small.ask("prepare", "iou_pairs", False, 1)
        variants = large.ask("prepare", "align_box", False, 1)
        kept, before = small.resident_bytes(), large.resident_bytes()
        free_memory([small, large], kept + before)
        assert large.resident_bytes() == before

        free_memory([small, large], kept + before - 1)
        assert large.resident_bytes() < before - (40 << 20)  # The workload's map.
        assert small.ask("leeway")  # It still has its task.
        assert large.ask("prepare", "align_box", False, 1) == variants


def test_a_worker_ends_when_its_runner_is_killed():
    code = """
        import os, signal
        from benchmarks.worker import FLOOR, Worker

        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # As under nohup.
        worker = Worker(FLOOR)
        print(worker.ask("version", "numpy"), flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    # The worker shares the runner's standard error, so this waits for both.
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, timeout=60)
    assert done.stdout, done.stderr
