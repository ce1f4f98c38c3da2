"""RoIAlign's raw ops, for the GPU's benchmark and the tests of the backends."""

import numpy as np

from benchmarks.gpu import settings
from benchmarks.gpu.device import Device, Op, as_variant
from benchmarks.gpu.regions import Regions
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant, channels_last


def raw_ops(regions: Regions, backward: bool = True) -> list[Op]:
    """The first op gives the crops, and with `backward` the last gives the gradients."""
    forward = regions.forward("RoiAlign")
    if not backward:
        return [forward]
    if regions.attributes["mode"] not in settings.roi_align.MAXIMA:
        return [forward, regions.backward("RoiAlignGrad")]
    find = regions.forward("RoiAlignWinners", "int64")
    return [forward, find, regions.backward("RoiAlignGrad", find.outputs)]


def variant(device: Device, task: RoiTask, dtype: str) -> Variant:
    work = task.work
    own = settings.roi_align.align_attributes(
        work.output_size, "xyxy", work.sampling_ratio, True, work.mode, work.data_format
    )
    found = as_variant(raw_ops(Regions.of_task(device, task, dtype, own), task.backward))
    restore = channels_last if own["channels_first"] else np.asarray
    return Variant(found.run, lambda returned: list(map(restore, found.results(returned))))
