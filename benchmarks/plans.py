"""Times each of the CPU's plans for RoIAlign against the next simplest. TF_ROI_ISA applies."""

import functools
import os
import random
import statistics
import timeit
from collections.abc import Callable
from typing import Any

import tensorflow as tf

import tf_roi
from benchmarks import report
from benchmarks.operators import TASKS
from benchmarks.operators.roi_align import ours
from harness import plans

_ROUNDS = 41
# A plan, the next simplest, whether backward, and workloads that take it on some instruction set.
_RACES = [
    ("axes", "registers", False, ["corner_3_channels", "corner_1_channel"]),
    ("columns", "registers", False, ["align_c4", "corner_huge_box"]),
    ("lattice", "registers", False, ["corner_rotated_3_channels"]),
    ("axes", "registers", True, ["corner_3_channels", "corner_1_channel"]),
    ("scatter", "registers", True, ["corner_rotated_3_channels"]),
    ("mixer", "registers", True, ["align_c4"]),
    ("streamed", "mixer", True, ["align_box", "corner_huge_box"]),
]


def _one_pass(workload: str, backward: bool) -> Callable[[], Any]:
    task = TASKS[workload](False, len(os.sched_getaffinity(0)))
    rotated = (task.turned, "center_xywhr_rad_ccw") if hasattr(task, "turned") else ()
    crop, (maps, *others) = ours.align_program(task, *rotated)
    if not backward:
        return functools.partial(crop, maps, *others)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(maps)
        crops = crop(maps, *others)
    return functools.partial(tape.gradient, crops, maps, crops)


def _speedup(run: Callable[[], Any], plan: str, simpler: str) -> float:
    """The median over pairs of calls, which a shared machine's slow spells affect alike."""
    ratios = []
    for _ in range(_ROUNDS):
        seconds = {}
        for name in random.sample([plan, simpler], 2):
            with plans.forced(tf_roi.library_path(), name):
                seconds[name] = timeit.timeit(run, number=1)
        ratios.append(seconds[simpler] / seconds[plan])
    return statistics.median(ratios)


def main() -> None:
    rows = []
    for plan, simpler, backward, workloads in _RACES:
        for workload in workloads:
            speedup = _speedup(_one_pass(workload, backward), plan, simpler)
            direction = "backward" if backward else "forward"
            rows.append([plan, direction, workload, simpler, f"{speedup:.2f}"])
    print(report.markdown(["Plan", "Pass", "Workload", "Against", "Times as fast"], rows))
    print(f"\n{report.processor()}, {tf_roi.build_info()['instruction_set']}")


if __name__ == "__main__":
    main()
