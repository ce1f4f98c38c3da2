"""RoIAlign's raw ops, on a volume."""

from benchmarks.operators.roi_align import cuda
from benchmarks.operators.volume_align import TASKS, VolumeTask
from benchmarks.tasks import Variant
from harness.device import Device, Op


def variant(device: Device, task: VolumeTask, dtype: str) -> Variant:
    return cuda.variant(device, task, dtype, task.boxes, "xyzxyz")


def _box_gradient(device: Device) -> Op:
    task = TASKS["volume_ct"](False, 1)
    regions = cuda.regions_of(device, task, "float32", task.boxes, "xyzxyz")
    return regions.box_gradient("RoiAlignBoxGrad")


LONE_OPS = {"volume_ct_in_boxes": _box_gradient}
