"""Pasting the masks of one image of Mask R-CNN."""

import functools
from typing import Any

import numpy as np

from benchmarks import formulas
from benchmarks.tasks import FormulaTask
from harness.boxes import random_boxes


class PasteTask(FormulaTask):
    operator = "paste"
    near_ties = True

    def __init__(
        self, count: int, side: int, image_size: tuple[int, int], backward: bool, threads: int
    ) -> None:
        self.backward, self.threads, self.side, self.image_size = (
            backward,
            threads,
            side,
            image_size,
        )
        rng = np.random.default_rng(0)
        line = np.linspace(-1, 1, side)
        logits = 8 * (np.hypot(line, line[:, None]) - 0.8) + rng.normal(0, 1, (count, side, side))
        self.masks = (1 / (1 + np.exp(logits))).astype(np.float32)
        self.boxes = random_boxes(rng, count, image_size, (16, 500))

    def traffic(self) -> list[tuple[int, int]]:
        return [(self.masks.nbytes, len(self.masks) * self.image_size[0] * self.image_size[1])]

    def formula_inputs(self, whole: bool) -> list[np.ndarray]:
        return [self.masks, *(x[:, None] for x in formulas.columns(self.boxes, 0))]

    def formula(self, ops: Any, inputs: list[Any]) -> list[Any]:
        return [formulas.paste(ops, inputs[0], inputs[1:], self.side, self.image_size)]

    def summary(self, results: list[np.ndarray]) -> list[np.ndarray]:
        """Each mask's area, and the set pixels of each of its rows and columns."""
        by_column, by_row = (np.count_nonzero(results[0], axis) for axis in (1, 2))
        return [by_row.sum(1).astype(np.float32), by_row, by_column]


TASKS = {"paste_coco": functools.partial(PasteTask, 100, 28, (800, 1344))}
