"""The IoU and the suppression of 2,000 rotated boxes, half of which crowd on a few objects."""

import functools

import numpy as np

from benchmarks.operators.suppression import NmsTask, NmsWorkload
from benchmarks.tasks import Task

_COUNT = 2000


class PairsTask(Task):
    """`boxes` are center_xywhr_deg_cw. Suppression's result is the rows that it keeps."""

    operator = "rotated_pairs"
    has_backward = False
    iou_threshold = 0.5

    def __init__(self, suppresses: bool, backward: bool, threads: int) -> None:
        self.suppresses, self.backward, self.threads = suppresses, backward, threads
        upright = NmsTask(NmsWorkload(1, _COUNT, 1, False, 0.5, 0, _COUNT), False, threads)
        low, high = np.hsplit(upright.boxes[0, :, 0], 2)
        # Boxes near each other have similar angles.
        angles = (low + high).sum(1) / 9 + np.random.default_rng(0).normal(0, 8, _COUNT)
        self.boxes = np.column_stack([(low + high) / 2, high - low, angles % 180 - 90]).astype("f")
        self.others = self.boxes[::-1] + np.float32(1.3)
        self.scores = upright.scores[0, :, 0]

    def traffic(self) -> list[tuple[int, int]]:
        return [(2 * self.boxes.nbytes, _COUNT * (40 if self.suppresses else 4 * _COUNT))]


TASKS = {
    "rotated_iou": functools.partial(PairsTask, False),
    "rotated_nms": functools.partial(PairsTask, True),
}
