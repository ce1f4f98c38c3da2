"""Matching the 268,569 anchors of Faster R-CNN FPN with an image's objects."""

import functools
from typing import Any

import numpy as np

from benchmarks import formulas
from benchmarks.tasks import FormulaTask
from harness.boxes import pyramid_anchors, random_boxes

_IMAGE_SIZE = (800, 1344)
_BOXES_IN_PART = 50


class MatchTask(FormulaTask):
    operator = "matching"
    near_ties = True
    thresholds = (0.3, 0.7)

    def __init__(
        self,
        counts: tuple[int, ...],
        rows: int,
        backward: bool,
        threads: int,
        shuffled: bool = False,
        image_size: tuple[int, int] = _IMAGE_SIZE,
    ) -> None:
        """Each image has its count of objects, padded with zeros to `rows`."""
        self.backward, self.threads = backward, threads
        rng = np.random.default_rng(0)
        self.boxes = np.zeros((len(counts), rows, 4), np.float32)
        for boxes, count in zip(self.boxes, counts, strict=True):
            boxes[:count] = random_boxes(rng, count, image_size, (12, 400 if count < 200 else 80))
        self.anchors, self.counts = pyramid_anchors(image_size), np.array(counts, np.int32)
        if shuffled:
            self.anchors = rng.permutation(self.anchors)

    def traffic(self) -> list[tuple[int, int]]:
        return [(self.anchors.nbytes, len(self.boxes) * len(self.anchors) * (8 + 8 + 4))]

    def formula_inputs(self, whole: bool) -> list[np.ndarray]:
        """The peers get no padding."""
        inputs = formulas.columns(self.anchors, 1)
        for boxes, count in zip(self.boxes, self.counts, strict=True):
            for part in np.array_split(boxes[:count], 1 if whole else -(-count // _BOXES_IN_PART)):
                inputs += formulas.columns(part, 0)
        return inputs

    def formula(self, ops: Any, inputs: list[Any]) -> list[Any]:
        remaining, results = [inputs[at : at + 4] for at in range(4, len(inputs), 4)], []
        for count in self.counts:
            parts: list[list[Any]] = []
            while sum(ops.length(part[0]) for part in parts) < count:
                parts.append(remaining.pop(0))
            results += formulas.match(ops, inputs[:4], parts, self.thresholds)
        return results

    def summary(self, results: list[np.ndarray]) -> list[np.ndarray]:
        """From the IoUs, indices and states of each image in turn, or of all at once."""
        return [np.concatenate([x.ravel() for x in results[i::3]]) for i in range(3)]


TASKS = {
    "match_rpn": functools.partial(MatchTask, (7, 35), 100),
    "match_crowd": functools.partial(MatchTask, (1000,), 1000),
    "worst_match_shuffled": functools.partial(MatchTask, (7, 35), 100, shuffled=True),
}
