"""RoIAlign's raw ops, for the GPU's benchmark."""

from typing import Any

import numpy as np

from benchmarks.gpu.variants import as_variant, upload_regions
from benchmarks.operators.roi_align import TASKS
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant, channels_last
from harness import settings
from harness.device import Device, Op
from harness.raw_ops.roi_align import raw_ops
from harness.regions import Regions


def regions_of(
    device: Device, task: RoiTask, dtype: str, boxes: Any = None, box_format: str = "xyxy"
) -> Regions:
    work = task.work
    own = settings.roi_align.align_attributes(
        work.output_size,
        box_format,
        sampling_ratio=work.sampling_ratio,
        mode=work.mode,
        data_format=work.data_format,
    )
    return upload_regions(device, task, dtype, own, boxes)


def variant(device: Device, task: RoiTask, dtype: str, *boxes_and_format: Any) -> Variant:
    regions = regions_of(device, task, dtype, *boxes_and_format)
    restore = channels_last if regions.attributes["channels_first"] else np.asarray
    return as_variant(raw_ops(regions, task.backward), finish=lambda x: list(map(restore, x)))


def crops_of_bytes(device: Device, task: RoiTask, *boxes_and_format: Any) -> Op:
    regions = regions_of(device, task, "float32", *boxes_and_format)
    regions.maps = [device.upload(np.abs(task.maps[0]) * 40, "uint8")]
    return regions.forward("RoiAlignBytes")


def _bytes(device: Device) -> Op:
    return crops_of_bytes(device, TASKS["corner_3_channels"](False, 1))


def _box_gradient(device: Device) -> Op:
    regions = regions_of(device, TASKS["align_box"](False, 1), "float32")
    return regions.box_gradient("RoiAlignBoxGrad")


LONE_OPS = {"corner_bytes": _bytes, "align_box_in_boxes": _box_gradient}
