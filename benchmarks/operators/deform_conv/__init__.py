"""A deformable convolution of 3 by 3 with a mask, in the third stage of a ResNet."""

import functools

import numpy as np

from benchmarks.sampling import SamplingTask, normal


class DeformTask(SamplingTask):
    """Its inputs are the maps, the offsets, the kernel and the mask. The padding is "same"."""

    operator = "deform_conv"

    def __init__(self, shape: tuple[int, ...], filters: int, backward: bool, threads: int) -> None:
        self.backward, self.threads, rng = backward, threads, np.random.default_rng(0)
        self.inputs = [
            normal(rng, *shape),
            2 * normal(rng, *shape[:3], 18),
            normal(rng, 3, 3, shape[3], filters) / 30,
            rng.random((*shape[:3], 9), np.float32),
        ]
        self.upstream = normal(rng, *shape[:3], filters)


TASKS = {"deform_c3": functools.partial(DeformTask, (2, 100, 168, 128), 128)}
