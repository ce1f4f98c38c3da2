"""RoIAlign's raw ops, with position-sensitive bins."""

from benchmarks.gpu import settings
from benchmarks.gpu.device import Device, as_variant
from benchmarks.gpu.regions import Regions
from benchmarks.operators.position_sensitive import SensitiveTask
from benchmarks.operators.roi_align.cuda import raw_ops
from benchmarks.tasks import Variant


def variant(device: Device, task: SensitiveTask, dtype: str) -> Variant:
    bins = task.work.output_size
    if task.function == "roi_pool":
        own = settings.roi_pool.pool_attributes(bins, "xyxy", False, True, "channels_last")
    else:
        own = settings.roi_align.align_attributes(
            bins, "xyxy", position_sensitive=True, **task.settings
        )
    return as_variant(raw_ops(Regions.of_task(device, task, dtype, own), task.backward))
