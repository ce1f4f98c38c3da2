"""No library: only reads the bytes that a task must read, and writes those that it must write."""

import ctypes
import functools
import itertools
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.tasks import Variant

_LINE = 64


@functools.cache
def _move() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O2", "-march=native", "-fopenmp", "-shared", "-fPIC", "-o", f"{folder}/floor.so"]
        subprocess.run(["cc", Path(__file__).with_suffix(".c"), *flags], check=True)
        move: Any = ctypes.CDLL(f"{folder}/floor.so").Move
    move.argtypes = [ctypes.c_void_p, ctypes.c_int64] * 2 + [ctypes.c_int] * 3
    return move


def _fastest(buffers: list[np.ndarray], threads: int) -> list[Callable[[], Any]]:
    """Of every number of streams, kind of store and number of threads, best first."""
    lines = [
        x for b in buffers for x in (b.ctypes.data + -b.ctypes.data % _LINE, b.size // _LINE - 1)
    ]
    ways = itertools.product((1, 2, 4, 8), range(3), {1, threads})
    runs: list[Callable[[], Any]] = [functools.partial(_move(), *lines, *way) for way in ways]
    return sorted(runs, key=lambda run: min(timeit.repeat(run, number=1, repeat=4)))


def variants(task: Any) -> dict[str, Variant]:
    passes = [[np.ones(size + _LINE, np.uint8) for size in sizes] for sizes in task.traffic()]
    ranked = [_fastest(buffers, task.threads) for buffers in passes]

    def variant(rank: int) -> Variant:
        # The results hold on to the buffers.
        return Variant(lambda: [runs[rank]() for runs in ranked], lambda _: passes[0])

    return {"best": variant(0), "second best": variant(1)}
