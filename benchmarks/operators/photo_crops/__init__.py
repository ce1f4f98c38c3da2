"""200 crops of 224 by 224 from a uint8 photo of 6,000 by 4,000. No peer reads bytes into floats."""

import functools

import numpy as np

from benchmarks.tasks import Task
from harness.boxes import random_boxes

_PHOTO_SIZE, _BOXES = (4000, 6000), 200


class PhotoTask(Task):
    operator = "photo_crops"
    has_backward = False
    side = 224

    def __init__(self, is_rotated: bool, sampling_ratio: int, backward: bool, threads: int) -> None:
        self.sampling_ratio, self.backward, self.threads = sampling_ratio, backward, threads
        rng = np.random.default_rng(0)
        self.photo = rng.integers(0, 256, (1, *_PHOTO_SIZE, 3), np.uint8)
        low, high = np.hsplit(random_boxes(rng, _BOXES, _PHOTO_SIZE, (100, 600)), 2)
        angles = [rng.uniform(-180, 180, _BOXES)] * is_rotated
        self.boxes = np.column_stack([(low + high) / 2, high - low, *angles]).astype("f")
        self.box_format = "center_xywhr_deg_ccw" if is_rotated else "center_xywh"

    def traffic(self) -> list[tuple[int, int]]:
        covered = min(3 * int(self.boxes[:, 2:4].prod(1).sum()), self.photo.size)
        return [(covered, _BOXES * self.side**2 * 3 * 4)]


TASKS = {
    f"corner_photo{kind}{sampling}": functools.partial(PhotoTask, bool(kind), ratio)
    for kind in ("", "_rotated")
    for sampling, ratio in (("", 1), ("_adaptive", 0))
}
