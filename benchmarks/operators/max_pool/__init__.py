"""Max pooling, at the sizes of SegNet's first stage, ResNet's stem and a 3D U-Net's."""

import functools
from typing import Any

import numpy as np

from benchmarks.tasks import Task


class MaxPoolTask(Task):
    """The results are the values, the int64 indices, and with `backward` the maps' gradient."""

    operator = "max_pool"
    dtypes = ("float32",)  # Rounding to a half type makes ties, which change the indices.

    def __init__(self, work: tuple[Any, int, int, int], backward: bool, threads: int) -> None:
        shape, self.size, self.stride, self.padding = work
        self.backward, self.threads = backward, threads
        self.axes = len(shape) - 2
        rng = np.random.default_rng(0)
        self.maps = rng.standard_normal(shape, np.float32)
        sides = ((side + 2 * self.padding - self.size) // self.stride + 1 for side in shape[1:-1])
        self.values_gradient = rng.standard_normal((shape[0], *sides, shape[-1]), np.float32)

    def traffic(self) -> list[tuple[int, int]]:
        maps, pooled = self.maps.nbytes, 3 * self.values_gradient.nbytes
        return [(maps, pooled), (pooled, maps)][: 1 + self.backward]


# (NHWC shape, pool size, stride, padding)
TASKS = {
    "maxpool_segnet": functools.partial(MaxPoolTask, ((2, 360, 480, 64), 2, 2, 0)),
    "maxpool_stem": functools.partial(MaxPoolTask, ((8, 112, 112, 64), 3, 2, 1)),
    "maxpool_unet3d": functools.partial(MaxPoolTask, ((1, 64, 128, 128, 32), 2, 2, 0)),
}
