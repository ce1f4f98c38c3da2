"""Features warped by optical flow, a spatial transformer, and the points of Mask2Former's loss."""

import functools

import numpy as np

from benchmarks.sampling import SamplingTask, normal, pixel_centres


class GridTask(SamplingTask):
    operator = "grid_sample"

    def __init__(
        self, shape: tuple[int, ...], points: int | None, backward: bool, threads: int
    ) -> None:
        """Without scattered `points`, the whole map is warped smoothly."""
        self.backward, self.threads, rng = backward, threads, np.random.default_rng(0)
        if points:
            grid = rng.uniform(-1, 1, (shape[0], 1, points, 2))
        else:
            plain = 2 * pixel_centres([shape[1:3]]).reshape(*shape[1:3], 2) - 1
            phases = rng.uniform(0, 6, (shape[0], 1, 1, 2))
            grid = plain + 0.08 * np.sin(4 * plain[..., ::-1] + phases)
        self.inputs = [normal(rng, *shape), grid.astype(np.float32)]
        self.upstream = normal(rng, *grid.shape[:3], shape[3])


TASKS = {
    "sample_flow": functools.partial(GridTask, (4, 96, 160, 128), None),
    "sample_image": functools.partial(GridTask, (8, 512, 512, 3), None),
    "sample_points": functools.partial(GridTask, (100, 200, 336, 1), 12544),
}
