"""RoIPool at the size of Fast R-CNN on VGG16."""

import functools

from benchmarks.regions import RoiTask, RoiWorkload


class RoiPoolTask(RoiTask):
    operator = "roi_pool"
    dtypes = ("float32",)  # Rounding to a half type makes ties, which move the gradient.


_VGG = RoiWorkload(1, (600, 800), (16,), 512, 300, (32, 500), 7)
TASKS = {"pool_vgg": functools.partial(RoiPoolTask, _VGG)}
