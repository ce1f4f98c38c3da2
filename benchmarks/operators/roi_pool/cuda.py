"""RoIPool's raw ops, for the GPU's benchmark."""

from benchmarks.gpu.variants import as_variant, upload_regions
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant
from harness import settings
from harness.device import Device
from harness.raw_ops.roi_pool import raw_ops


def variant(device: Device, task: RoiTask, dtype: str) -> Variant:
    own = settings.regions.region_attributes(task.work.output_size, "xyxy", "channels_last")
    return as_variant(raw_ops(upload_regions(device, task, dtype, own), task.backward))
