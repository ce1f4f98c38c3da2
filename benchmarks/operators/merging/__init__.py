"""The detections of a large photo's tiles: merged, and for comparison only suppressed."""

import functools

import numpy as np

from benchmarks.tasks import Task
from harness.boxes import random_boxes

_IMAGE_SIZE = (4000, 6000)


class MergeTask(Task):
    """Each object is found several times, and often cut off on one side. No peer has the IoS."""

    operator = "merging"
    has_backward = False

    def __init__(
        self, candidates: int, objects: int, merge: str | None, backward: bool, threads: int
    ) -> None:
        self.merge, self.backward, self.threads = merge, backward, threads
        self.max_detections = 2 * objects
        rng = np.random.default_rng(0)
        truth = random_boxes(rng, objects, _IMAGE_SIZE, (16, 200))
        truth = truth[rng.integers(objects, size=candidates)]
        cuts = rng.uniform(0, 0.45, truth.shape) * (rng.random(truth.shape) < 0.15) * [1, 1, -1, -1]
        shifts = cuts + rng.normal(0, 0.02, truth.shape)
        boxes = truth + shifts * np.tile(truth[:, 2:] - truth[:, :2], 2)
        scores = rng.uniform(0.7, 1, candidates) - np.abs(cuts).sum(1) / 3
        self.boxes, self.scores = boxes.astype(np.float32), scores.astype(np.float32)

    def traffic(self) -> list[tuple[int, int]]:
        groups = 8 * len(self.scores) * bool(self.merge)
        return [(self.boxes.nbytes + self.scores.nbytes, 36 * self.max_detections + groups)]


TASKS = {
    f"tiles_{merge or 'suppress'}": functools.partial(MergeTask, 10_000, 1400, merge)
    for merge in (None, "union", "mean")
}
