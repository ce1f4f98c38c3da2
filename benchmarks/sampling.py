"""What the tasks of grid sampling, deformable attention and deformable convolution share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.tasks import Task


class SamplingTask(Task):
    """A function of `inputs`. With the backward pass, it is differentiated in all of them."""

    near_ties = True  # A point on a pixel has another slope on each side.
    inputs: list[np.ndarray]  # With channels last.
    upstream: np.ndarray

    def traffic(self) -> list[tuple[int, int]]:
        read, written = sum(x.nbytes for x in self.inputs), self.upstream.nbytes
        return [(read, written), (read + written, read)][: 1 + self.backward]


def normal(rng: np.random.Generator, *shape: Any) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def pixel_centres(sizes: Sequence[Sequence[int]]) -> np.ndarray:
    """The (x, y) of every pixel of every map, as fractions."""
    grids = (np.meshgrid((np.arange(w) + 0.5) / w, (np.arange(h) + 0.5) / h) for h, w in sizes)
    return np.concatenate([np.stack(grid, -1).reshape(-1, 2) for grid in grids])
