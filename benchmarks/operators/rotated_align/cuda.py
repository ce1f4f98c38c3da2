"""RoIAlign's raw ops, on rotated boxes."""

from benchmarks.operators.roi_align import cuda
from benchmarks.operators.rotated_align import TASKS, RotatedTask
from benchmarks.tasks import Variant
from harness.device import Device, Op

_FORMAT = "center_xywhr_rad_ccw"


def variant(device: Device, task: RotatedTask, dtype: str) -> Variant:
    return cuda.variant(device, task, dtype, task.turned, _FORMAT)


def _box_gradient(device: Device) -> Op:
    task = TASKS["rotated_box"](False, 1)
    regions = cuda.regions_of(device, task, "float32", task.turned, _FORMAT)
    return regions.box_gradient("RoiAlignBoxGrad")


def _bytes(device: Device) -> Op:
    task = TASKS["corner_rotated_3_channels"](False, 1)
    return cuda.crops_of_bytes(device, task, task.turned, _FORMAT)


LONE_OPS = {"corner_rotated_bytes": _bytes, "rotated_box_in_boxes": _box_gradient}
