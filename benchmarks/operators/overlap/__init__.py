"""The IoU of every pair of two lists of boxes."""

import functools
from typing import Any

import numpy as np

from benchmarks import formulas
from benchmarks.tasks import FormulaTask
from harness.boxes import random_boxes


class OverlapTask(FormulaTask):
    operator = "overlap"

    def __init__(self, count: int, backward: bool, threads: int) -> None:
        self.backward, self.threads = backward, threads
        rng = np.random.default_rng(0)
        self.boxes, self.others = (random_boxes(rng, count, (800, 1344), (16, 400)) for _ in "ab")

    def traffic(self) -> list[tuple[int, int]]:
        return [(2 * self.boxes.nbytes, 4 * len(self.boxes) ** 2)]

    def formula_inputs(self, whole: bool) -> list[np.ndarray]:
        return formulas.columns(self.boxes, 0) + formulas.columns(self.others, 1)

    def formula(self, ops: Any, inputs: list[Any]) -> list[Any]:
        return [formulas.iou_matrix(ops, inputs[:4], inputs[4:])]


TASKS = {"iou_pairs": functools.partial(OverlapTask, 2000)}
