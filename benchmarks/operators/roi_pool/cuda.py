"""RoIPool's raw ops, for the GPU's benchmark and the tests of the backends."""

from benchmarks.gpu import settings
from benchmarks.gpu.device import Device, Op, as_variant
from benchmarks.gpu.regions import Regions
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant


def raw_ops(regions: Regions, backward: bool = True) -> list[Op]:
    """The first op gives the crops, and with `backward` the last gives the gradients."""
    if not backward:
        return [regions.forward("RoiPool")]
    forward = regions.forward("RoiPoolWithArgmax", None, "int64")
    return [forward, regions.backward("RoiPoolGrad", forward.outputs[1:])]


def variant(device: Device, task: RoiTask, dtype: str) -> Variant:
    own = settings.regions.region_attributes(task.work.output_size, "xyxy", "channels_last")
    return as_variant(raw_ops(Regions.of_task(device, task, dtype, own), task.backward))
