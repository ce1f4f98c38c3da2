"""Deformable attention in Deformable DETR's encoder, and in D-FINE's decoder."""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.sampling import SamplingTask, normal, pixel_centres


class AttentionWorkload(NamedTuple):
    images: int
    map_sizes: tuple[tuple[int, int], ...]
    points_per_level: tuple[int, ...]
    queries: int | None = None  # Or else one at each pixel.
    heads: int = 8
    depth: int = 32

    def levels(self) -> Iterator[tuple[tuple[int, int], slice, slice]]:
        """Each one's size, its pixels and its points."""
        pixels = itertools.accumulate((h * w for h, w in self.map_sizes), initial=0)
        points = itertools.accumulate(self.points_per_level, initial=0)
        runs = (itertools.starmap(slice, itertools.pairwise(x)) for x in (pixels, points))
        return zip(self.map_sizes, *runs, strict=True)


class AttentionTask(SamplingTask):
    operator = "attention"

    def __init__(self, work: AttentionWorkload, backward: bool, threads: int) -> None:
        self.work, self.backward, self.threads = work, backward, threads
        rng, pixels = np.random.default_rng(0), pixel_centres(work.map_sizes)
        rows = (work.images, work.queries or len(pixels), work.heads, sum(work.points_per_level))
        if work.queries:  # Inside each query's box.
            centres = rng.random((*rows[:2], 1, 1, 2))
            reach = rng.uniform(0.01, 0.15, centres.shape)
        else:  # Some pixels from the query's own.
            centres = pixels[:, None, None]
            reach = 3 / np.repeat(np.array(work.map_sizes)[:, ::-1], work.points_per_level, 0)
        points = centres + reach * rng.standard_normal((*rows, 2))
        weights = rng.dirichlet(np.ones(rows[3]), rows[:3])
        values = normal(rng, work.images, len(pixels), work.heads, work.depth)
        self.inputs = [values, points.astype(np.float32), weights.astype(np.float32)]
        self.upstream = normal(rng, *rows[:2], work.heads * work.depth)


ENCODER = AttentionWorkload(1, ((100, 168), (50, 84), (25, 42), (13, 21)), (4, 4, 4, 4))
_DECODER = AttentionWorkload(4, ((80, 80), (40, 40), (20, 20)), (3, 6, 3), queries=300)
TASKS = {
    "attend_encoder": functools.partial(AttentionTask, ENCODER),
    "attend_decoder": functools.partial(AttentionTask, _DECODER),
}
