"""Unpooling at the size of SegNet's last stage."""

import functools

import numpy as np

from benchmarks.tasks import Task


class UnpoolTask(Task):
    """The indices are a 2 by 2 pool's. The results are the maps, and the values' gradient."""

    operator = "max_unpool"

    def __init__(self, shape: tuple[int, int, int, int], backward: bool, threads: int) -> None:
        self.backward, self.threads, self.size = backward, threads, shape[1:3]
        rng, (images, height, width, channels) = np.random.default_rng(0), shape
        self.values = rng.standard_normal((images, height // 2, width // 2, channels), np.float32)
        self.maps_gradient = rng.standard_normal(shape, np.float32)
        down, across = rng.integers(0, 2, (2, *self.values.shape))
        y, x = np.arange(height // 2)[:, None, None], np.arange(width // 2)[:, None]
        self.indices = (2 * y + down) * width + 2 * x + across

    def traffic(self) -> list[tuple[int, int]]:
        maps, values, indices = self.maps_gradient.nbytes, self.values.nbytes, self.indices.nbytes
        return [(values + indices, maps), (maps + indices, values)][: 1 + self.backward]


TASKS = {"unpool_segnet": functools.partial(UnpoolTask, (2, 360, 480, 64))}
