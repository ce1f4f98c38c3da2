"""Task-aligned assignment of YOLOv8's 8,400 points, on COCO and on crowded aerial images."""

import functools

import numpy as np

from benchmarks.sampling import pixel_centres
from benchmarks.tasks import Task
from harness.boxes import random_boxes

_SIDE, _STRIDES, _CLASSES = 640, np.array([8, 16, 32]), 80


class AlignmentTask(Task):
    operator = "task_alignment"
    has_backward = False

    def __init__(
        self, images: int, most_boxes: int, longest: int, backward: bool, threads: int
    ) -> None:
        self.backward, self.threads, rng = backward, threads, np.random.default_rng(0)
        sides = _SIDE // _STRIDES
        points = _SIDE * pixel_centres([(side, side) for side in sides])
        reach = np.repeat(_STRIDES, sides**2)[:, None] * rng.uniform(1, 6, (images, len(points), 4))
        predicted = np.tile(points, 2) + reach * [-1, -1, 1, 1]
        boxes = random_boxes(rng, images * most_boxes, (_SIDE, _SIDE), (10, longest))
        counts = np.r_[most_boxes, rng.integers(1, most_boxes + 1, images - 1)]
        is_real = np.arange(most_boxes) < counts[:, None]
        boxes = boxes.reshape(images, most_boxes, 4) * is_real[..., None]
        scores = 1 / (1 + np.exp(-rng.normal(-4, 1.5, (images, len(points), _CLASSES))))
        labels = np.where(is_real, rng.integers(_CLASSES, size=is_real.shape), -1)
        self.inputs = [*(x.astype(np.float32) for x in (points, scores, predicted, boxes)), labels]

    def traffic(self) -> list[tuple[int, int]]:
        """Few of the scores need to be read."""
        points, _, predicted, boxes, _ = self.inputs
        return [(points.nbytes + predicted.nbytes + boxes.nbytes, predicted[..., 0].size * 20)]


TASKS = {
    "tasks_coco": functools.partial(AlignmentTask, 16, 100, 300),
    "tasks_aerial": functools.partial(AlignmentTask, 4, 1000, 40),
}
