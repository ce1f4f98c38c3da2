"""No library: reads a task's input bytes once, and writes its output bytes once."""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks.tasks import Variant


def variants(task: Any) -> dict[str, Variant]:
    passes = [[np.ones(size, np.uint8) for size in sizes] for sizes in task.traffic()]
    pool = ThreadPoolExecutor(task.threads)

    def move(source: np.ndarray, target: np.ndarray) -> None:
        source.max()
        target.fill(1)

    def run(threads: int) -> None:
        for arrays in passes:
            if threads == 1:
                move(*arrays)
            else:
                list(pool.map(move, *(np.array_split(array, threads) for array in arrays)))

    return {
        f"{threads} threads": Variant(functools.partial(run, threads), lambda _: [])
        for threads in {1, task.threads}
    }
