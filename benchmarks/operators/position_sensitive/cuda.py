"""RoIAlign's raw ops, with position-sensitive bins."""

from benchmarks.gpu.variants import as_variant, upload_regions
from benchmarks.operators.position_sensitive import SensitiveTask
from benchmarks.tasks import Variant
from harness import settings
from harness.device import Device
from harness.raw_ops.roi_align import raw_ops


def variant(device: Device, task: SensitiveTask, dtype: str) -> Variant:
    bins = task.work.output_size
    if task.function == "roi_pool":
        own = settings.roi_pool.pool_attributes(bins, "xyxy", False, True, "channels_last")
    else:
        own = settings.roi_align.align_attributes(
            bins, "xyxy", position_sensitive=True, **task.settings
        )
    return as_variant(raw_ops(upload_regions(device, task, dtype, own), task.backward))
