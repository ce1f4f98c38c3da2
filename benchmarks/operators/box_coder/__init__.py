"""Box coding at the sizes of SSD and RetinaNet."""

import functools
import math

import numpy as np

from benchmarks.tasks import Task
from harness.boxes import random_boxes


class CoderTask(Task):
    operator = "box_coder"
    has_backward = False
    variance = (0.1, 0.1, 0.2, 0.2)
    max_log_scale = math.log(1000 / 16)

    def __init__(self, work: tuple[int, int], decodes: bool, backward: bool, threads: int) -> None:
        self.backward = backward
        self.decodes, self.threads, self.shape = decodes, threads, (*work, 4)
        rng = np.random.default_rng(0)
        boxes, self.anchors = (random_boxes(rng, n, (800, 1344), (16, 512)) for n in work)
        self.rows = rng.standard_normal(self.shape, np.float32) if decodes else boxes

    def traffic(self) -> list[tuple[int, int]]:
        return [(self.rows.nbytes + self.anchors.nbytes, 4 * math.prod(self.shape))]


# (rows, anchors). Encoding is pairwise, and decoding takes deltas of [rows, anchors, 4].
TASKS = {
    "encode_ssd": functools.partial(CoderTask, (64, 8732), False),
    "decode_retina": functools.partial(CoderTask, (2, 201600), True),
}
