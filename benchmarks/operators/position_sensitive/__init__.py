"""Position-sensitive pooling at the size of R-FCN on Pascal VOC."""

import functools

from benchmarks.regions import RoiTask, RoiWorkload

_CLASSES = 21
_RFCN = RoiWorkload(1, (600, 1000), (16,), _CLASSES * 7 * 7, 300, (32, 500), 7, 2)


class SensitiveTask(RoiTask):
    operator = "position_sensitive"

    def __init__(self, function: str, backward: bool, threads: int) -> None:
        super().__init__(_RFCN, backward, threads)
        self.function, self.crops_shape = function, (*self.crops_shape[:-1], _CLASSES)
        self.settings = {"sampling_ratio": _RFCN.sampling_ratio} if function == "roi_align" else {}
        # torchvision's gradient of ps_roi_pool uses the last row and column, and its crops do not.
        self.boxes = self.boxes.clip(0, [960, 560] * 2).astype("f")


TASKS = {
    f"sensitive_{name}": functools.partial(SensitiveTask, f"roi_{name}")
    for name in ("align", "pool")
}
