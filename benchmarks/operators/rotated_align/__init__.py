"""RoIAlign's box head, with each box turned by a random angle."""

import functools

import numpy as np

from benchmarks.operators.roi_align import CORNERS, WORKLOADS
from benchmarks.regions import RoiTask, RoiWorkload


class RotatedTask(RoiTask):
    operator = "rotated_align"
    dtypes = ("float32", "float16")

    def __init__(self, work: RoiWorkload, backward: bool, threads: int) -> None:
        super().__init__(work, backward, threads)
        low, high = np.hsplit(self.boxes, 2)
        angles = np.random.default_rng(0).uniform(-np.pi, np.pi, len(low))
        # They are moved into the image, so that no rounding decides whether a sample is on the map.
        cos, sin = np.abs(np.cos(angles))[:, None], np.abs(np.sin(angles))[:, None]
        sides = high - low
        reach = (sides * cos + sides[:, ::-1] * sin) / 2
        size = np.array(work.image_size[::-1])
        shrink = np.minimum((size / 2 / reach).min(1, keepdims=True), 1)
        centers = ((low + high) / 2).clip(reach * shrink, size - reach * shrink)
        self.turned = np.column_stack([centers, sides * shrink, angles]).astype("f")  # rad_ccw
        self.boxes = np.hstack([centers - sides * shrink / 2, centers + sides * shrink / 2]).astype(
            "f"
        )

    def places_of(self, row: int, stride: int) -> list[np.ndarray]:
        x, y = self.turned[row, :2] / stride - 0.5
        down, across = super().places_of(row, stride)
        cos, sin = np.cos(self.turned[row, 4]), np.sin(self.turned[row, 4])
        return [
            y + (down - y) * cos - (across - x) * sin,
            x + (across - x) * cos + (down - y) * sin,
        ]


TASKS = {
    f"rotated_{name}": functools.partial(RotatedTask, WORKLOADS[f"align_{name}"])
    for name in ("box", "fpn")
} | {"corner_rotated_3_channels": functools.partial(RotatedTask, CORNERS["corner_3_channels"])}
