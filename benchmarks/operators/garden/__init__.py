"""Mask R-CNN's box head on a pyramid, through Model Garden's function."""

import functools

from benchmarks.regions import RoiTask, RoiWorkload


class GardenTask(RoiTask):
    """Model Garden's pooler, which has one sample a bin and takes padded boxes."""

    operator = "garden"
    dtypes = ()

    def __init__(self, work: RoiWorkload, backward: bool, threads: int) -> None:
        super().__init__(work, backward, threads)
        self.crops_shape = (work.images, work.boxes_per_image, *self.crops_shape[1:])


_PYRAMID = RoiWorkload(2, (800, 1344), (4, 8, 16, 32), 256, 512, (16, 700), 7)
TASKS = {"garden_fpn": functools.partial(GardenTask, _PYRAMID)}
