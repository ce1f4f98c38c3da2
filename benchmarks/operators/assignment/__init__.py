"""Optimal assignment: of a DETR's queries in every layer and image, and of a tracker's boxes."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks.tasks import Task, Variant
from harness.boxes import random_boxes

_IMAGE_SIZE = (800, 1344)


def _box_costs(rng: np.random.Generator, problems: int, rows: int, columns: int) -> np.ndarray:
    """The distance of two boxes, and how sure a query is: of any object, and of that class."""
    queries, objects = (
        random_boxes(rng, problems * count, _IMAGE_SIZE, (16, 400)).reshape(problems, count, 4)
        / _IMAGE_SIZE[1]
        for count in (rows, columns)
    )
    distances = np.abs(queries[:, :, None] - objects[:, None]).sum(-1)
    return 5 * distances + rng.random((problems, rows, 1)) + rng.random(distances.shape) / 4


def _products(_: np.random.Generator, problems: int, rows: int, columns: int) -> np.ndarray:
    """Machol and Wien's matrix, on which each search goes through every pair made so far."""
    return np.tile(np.outer(np.arange(1, rows + 1), np.arange(1, columns + 1)), (problems, 1, 1))


class AssignTask(Task):
    operator = "assignment"
    has_backward = False

    def __init__(
        self,
        shape: tuple[int, int, int],
        backward: bool,
        threads: int,
        make_costs: Callable[..., np.ndarray] = _box_costs,
    ) -> None:
        """All of the first problem's columns are real, and any number of each other's."""
        self.backward, self.threads = backward, threads
        rng, (problems, _, columns) = np.random.default_rng(0), shape
        self.costs = make_costs(rng, *shape).astype(np.float32)
        self.counts = np.array([columns, *rng.integers(1, columns + 1, problems - 1)], np.int32)

    def traffic(self) -> list[tuple[int, int]]:
        problems, rows, columns = self.costs.shape
        return [(4 * rows * int(self.counts.sum()), 8 * problems * (rows + columns))]

    def summary(self, rows_of_columns: Any) -> list[np.ndarray]:
        """Each problem's total, since two choices may tie."""
        problems = zip(self.costs, self.counts, rows_of_columns, strict=True)
        totals = [x[rows[:n], np.arange(n)].sum(dtype=np.float64) for x, n, rows in problems]
        return [np.array(totals)]

    def peer_variants(self, name: str, solve: Callable[..., Any], dtype: str) -> dict[str, Variant]:
        """For a solver of one matrix, which returns its rows and their columns.

        It gets each problem without padding, in its own type and with the short side first. It is
        tried on one thread, and with a share of the problems for each.
        """
        problems = zip(self.costs, self.counts, strict=True)
        matrices = [np.ascontiguousarray(x[:, :n].T, dtype) for x, n in problems]
        pool, order = ThreadPoolExecutor(self.threads), np.argsort(-self.counts)

        def solve_some(numbers: Any) -> dict[int, Any]:
            return {number: solve(matrices[number]) for number in numbers}

        def results(shares: list[dict[int, Any]]) -> list[np.ndarray]:
            found = {number: pairs for share in shares for number, pairs in share.items()}
            return self.summary(x[1][np.argsort(x[0])] for _, x in sorted(found.items()))

        shares = [order[i :: self.threads].tolist() for i in range(self.threads)]
        return {
            name: Variant(lambda: [solve_some(range(len(matrices)))], results),
            f"{name}, threads": Variant(lambda: list(pool.map(solve_some, shares)), results),
        }


TASKS = {
    "assign_detr": functools.partial(AssignTask, (56, 300, 40)),
    "assign_crowd": functools.partial(AssignTask, (8, 900, 300)),
    "assign_tracks": functools.partial(AssignTask, (1, 1000, 1000)),
    "worst_assign_products": functools.partial(AssignTask, (1, 1000, 1000), make_costs=_products),
}
