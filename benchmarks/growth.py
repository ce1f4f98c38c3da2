"""How RoIAlign's time and memory grow with ten times the boxes, the channels or the map's area."""

import os
import statistics
import time
from dataclasses import replace

import numpy as np

from benchmarks import report, tasks
from benchmarks.operators.roi_align import CORNERS, TASKS, AlignTask, ours
from harness.memory import peak_bytes

_BASE = CORNERS["corner_plain"]
_WORKLOADS = {
    "corner_plain": _BASE,
    "Boxes": replace(_BASE, boxes_per_image=10 * _BASE.boxes_per_image),
    "Channels": replace(_BASE, channels=10 * _BASE.channels),
    "Map area": replace(_BASE, image_size=(2 * _BASE.image_size[0], 5 * _BASE.image_size[1])),
}


def _seconds(variant: tasks.Variant) -> float:
    variant.run()  # Another workload has pushed this one out of every cache.
    start = time.perf_counter()
    variant.run()
    return time.perf_counter() - start


def main() -> None:
    threads = len(os.sched_getaffinity(0))
    ours.variants(TASKS["align_small"](True, threads))["eager"].run()
    all_tasks = [AlignTask(work, True, threads) for work in _WORKLOADS.values()]
    variants = [ours.variants(task)["eager"] for task in all_tasks]
    # Holding each workload's results keeps the next from reusing their memory.
    memory = [peak for peak, _ in [peak_bytes(variant.run) for variant in variants]]
    rounds = [[_seconds(variant) for variant in variants] for _ in range(9)]
    seconds = [statistics.median(times) for times in zip(*rounds, strict=True)]
    sizes = [sum(written for _, written in task.traffic()) for task in all_tasks]
    figures = np.array([sizes, seconds, memory]).T
    rows = [
        [name, *(f"{ratio:.1f}" for ratio in own / figures[0])]
        for name, own in list(zip(_WORKLOADS, figures, strict=True))[1:]
    ]
    print(report.markdown(["Ten times the", "Size of the tensors", "Time", "Peak memory"], rows))


if __name__ == "__main__":
    main()
