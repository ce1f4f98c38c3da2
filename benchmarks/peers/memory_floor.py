"""No library: reads a task's input bytes once, and writes its output bytes once to new memory."""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks.tasks import Variant

VERSION = f"NumPy {np.__version__}"


def _any_operator(task: Any) -> dict[str, Variant]:
    passes = [(np.ones(read, np.uint8), written) for read, written in task.traffic()]
    pool = ThreadPoolExecutor(task.threads)

    def move(source: np.ndarray, target: np.ndarray) -> None:
        source.max()
        target.fill(1)

    def run(threads: int) -> list[np.ndarray]:
        results = []
        for source, written in passes:
            results.append(np.empty(written, np.uint8))
            if threads == 1:
                move(source, results[-1])
            else:
                list(pool.map(move, *(np.array_split(a, threads) for a in (source, results[-1]))))
        return results

    return {
        f"{threads} threads": Variant(functools.partial(run, threads), lambda _: [])
        for threads in {1, task.threads}
    }


roi_align = _any_operator
