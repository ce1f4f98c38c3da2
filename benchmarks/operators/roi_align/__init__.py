"""RoIAlign at the sizes of well-known detectors, and its less common uses."""

import functools
from dataclasses import replace

from benchmarks.regions import RoiTask, RoiWorkload


class AlignTask(RoiTask):
    operator = "roi_align"

    def __init__(self, work: RoiWorkload, backward: bool, threads: int) -> None:
        super().__init__(work, backward, threads)
        if work not in CORNERS.values():
            self.dtypes = ("float32", "float16", "bfloat16")
        elif work.dtype != "float32":
            self.dtypes = ()  # On a GPU, the usual workloads have the half types.


WORKLOADS = {
    # Mask R-CNN FPN: the box head on its finest level alone, then on all four levels.
    "align_box": RoiWorkload(1, (800, 1344), (4,), 256, 1000, (16, 112), 7, 2),
    "align_fpn": RoiWorkload(2, (800, 1344), (4, 8, 16, 32), 256, 512, (16, 700), 7, 2),
    # Its mask head.
    "align_mask": RoiWorkload(2, (800, 1344), (8,), 256, 100, (112, 224), 14, 2),
    # Faster R-CNN C4, adaptive sampling.
    "align_c4": RoiWorkload(1, (800, 1344), (16,), 1024, 128, (32, 700), 14, 0),
    # The box head again, with every proposal on one of five objects.
    "align_crowd": RoiWorkload(1, (800, 1344), (4,), 256, 1000, (16, 112), 7, 2, objects=5),
    # A small on-device detector, where the cost of one call shows.
    "align_small": RoiWorkload(1, (320, 320), (8,), 48, 50, (16, 200), 7, 2),
}

# Uses of RoIAlign that are not the common one. The first is the box head on a coarser level, and
# the next six each change one thing about it.
_PLAIN = RoiWorkload(1, (800, 1344), (8,), 256, 400, (32, 224), 7, 2)
CORNERS = {
    "corner_plain": _PLAIN,
    "corner_float16": replace(_PLAIN, dtype="float16"),
    "corner_bfloat16": replace(_PLAIN, dtype="bfloat16"),
    "corner_channels_first": replace(_PLAIN, data_format="channels_first"),
    "corner_max": replace(_PLAIN, mode="max"),
    "corner_onnx_max": replace(_PLAIN, mode="onnx_max"),
    "corner_padded": replace(_PLAIN, padding=0.9),
    # Crops of a photograph for a classifier, and Mask R-CNN's mask targets.
    "corner_3_channels": RoiWorkload(1, (800, 1344), (1,), 3, 32, (64, 600), 224, 1),
    "corner_1_channel": RoiWorkload(8, (800, 1344), (1,), 1, 32, (32, 500), 28, 2),
    "corner_adaptive": replace(_PLAIN, sampling_ratio=0),
    "corner_exact": replace(_PLAIN, sampling_ratio=0, mode="exact"),
    "corner_huge_box": RoiWorkload(1, (800, 1344), (4,), 256, 1, (1000, 1001), 14, 0),
}

TASKS = {name: functools.partial(AlignTask, work) for name, work in (WORKLOADS | CORNERS).items()}
