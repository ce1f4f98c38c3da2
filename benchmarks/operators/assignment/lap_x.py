"""lapx, which has the solver of `lap` and faster ones."""

import functools

import lap

from benchmarks.operators.assignment import AssignTask
from benchmarks.tasks import Variant


def variants(task: AssignTask) -> dict[str, Variant]:
    found: dict[str, Variant] = {}
    for solver in (lap.lapjvr, lap.lapjvh):  # The others are behind these on every row.
        solve = functools.partial(solver, extend_cost=True, return_cost=False)
        for dtype in ("float32", "float64"):
            found |= task.peer_variants(f"{solver.__name__}, {dtype}", solve, dtype)
    return found
