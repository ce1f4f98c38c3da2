"""RoIAlign on the finest level of a detector of nodules in CT scans."""

import functools

import numpy as np

from benchmarks.regions import LevelBoxes, RoiTask, RoiWorkload

_DEPTH = 64


class VolumeTask(RoiTask):
    """Boxes are xyzxyz."""

    operator = "volume_align"
    dtypes = ("float32", "float16")

    def __init__(self, work: RoiWorkload, backward: bool, threads: int) -> None:
        super().__init__(work, backward, threads)
        rng, [stride], (images, *sides) = np.random.default_rng(0), work.strides, self.maps[0].shape
        self.maps = [rng.standard_normal((images, _DEPTH // stride, *sides), np.float32)]
        depths = np.sqrt(np.prod(self.boxes[:, 2:] - self.boxes[:, :2], 1))
        fronts = rng.uniform(0, _DEPTH - depths)
        self.boxes = np.insert(self.boxes, [2, 4], np.column_stack([fronts, fronts + depths]), 1)
        self.crops_shape = (len(self.boxes), work.output_size, *self.crops_shape[1:])
        self.levels = [
            LevelBoxes(self.maps[0], stride, np.arange(len(self.boxes)), self.boxes, self.images)
        ]


TASKS = {
    "volume_ct": functools.partial(
        VolumeTask, RoiWorkload(1, (192, 192), (2,), 64, 256, (8, 40), 7, 2)
    )
}
