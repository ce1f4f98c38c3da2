"""Runs one contestant in a process of its own, on requests from `benchmarks.run`."""

import contextlib
import ctypes
import importlib
import os
import pickle
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import operators, tasks
from benchmarks.peers import memory_floor
from harness.peers.environments import FLOOR, Contestant

ROUND_SECONDS = 0.25


def time_round(run: Callable[[], Any]) -> float:
    """The median of the calls that fit in one round, which frees each result as it goes."""
    seconds, deadline = [], time.perf_counter() + ROUND_SECONDS
    while (start := time.perf_counter()) < deadline:
        run()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


class _Server:
    def __init__(self, module: str) -> None:
        self.module = module
        self.variants: dict[str, tasks.Variant] = {}

    def version(self, package: str) -> str:
        library = importlib.import_module(package)
        if package == "tf_roi":
            return "{version} ({instruction_set})".format(**library.build_info())
        return (getattr(library, "__version__", "") or metadata.version(package)).split("-")[0]

    def prepare(self, name: str, backward: bool, threads: int) -> list[str]:
        task = operators.TASKS[name](backward, threads)
        own = (
            memory_floor if self.module == FLOOR.module else operators.contestant(task, self.module)
        )
        self.task, self.variants = task, own.variants(task) if own else {}
        return list(self.variants)

    def leeway(self) -> tuple[float, bool]:
        """How far others may be from the results of the prepared task."""
        return tasks.TOLERANCES[self.task.dtype], self.task.near_ties

    def results(self, variant: str) -> list[np.ndarray]:
        return self.variants[variant].results(self.variants[variant].run())

    def time(self, variant: str) -> float:
        return time_round(self.variants[variant].run)


class Worker:
    """The other end. The process is stopped between requests, so that its threads cannot spin."""

    def __init__(self, contestant: Contestant) -> None:
        self.label, self.packages = contestant.label, contestant.packages.split()
        self._command = [str(contestant.python()), "-m", "benchmarks.worker", contestant.module]
        self._start()

    def _start(self) -> None:
        self._process: Any = subprocess.Popen(
            self._command,
            cwd=Path(__file__).resolve().parent.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def ask(self, method: str, *arguments: Any) -> Any:
        self._process.send_signal(signal.SIGCONT)
        try:
            pickle.dump((method, arguments), self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError):
            raise SystemExit(f"{self.label} failed in {method}{arguments}") from None
        finally:
            self._process.send_signal(signal.SIGSTOP)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def restart(self) -> None:
        self.close()
        self._start()
        self.ask("version", "numpy")  # It is stopped once it has answered.


def free_memory(workers: list[Worker], most_bytes: int) -> None:
    """Each keeps what it frees. So the largest are restarted, until all take no more than that."""
    for worker in sorted(workers, key=Worker.resident_bytes, reverse=True):
        if sum(map(Worker.resident_bytes, workers)) > most_bytes:
            worker.restart()


def _end_with_the_runner() -> None:
    """A stopped process cannot see that it is gone, and would keep its memory for good."""
    set_parent_death_signal = 1
    ctypes.CDLL(None).prctl(set_parent_death_signal, ctypes.c_ulong(signal.SIGKILL))


def _serve(module: str) -> None:
    _end_with_the_runner()
    # Libraries print to standard output, so the answers get a private copy of it.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    server = _Server(module)
    with contextlib.suppress(EOFError):
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(getattr(server, method)(*arguments), answers)
            answers.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
