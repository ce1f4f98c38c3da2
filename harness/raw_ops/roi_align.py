"""RoIAlign."""

from harness import settings
from harness.device import Op
from harness.regions import Regions


def raw_ops(regions: Regions, backward: bool = True) -> list[Op]:
    """The first op gives the crops, and with `backward` the last gives the gradients."""
    forward = regions.forward("RoiAlign")
    if not backward:
        return [forward]
    if regions.attributes["mode"] not in settings.roi_align.MAXIMA:
        return [forward, regions.backward("RoiAlignGrad")]
    find = regions.forward("RoiAlignWinners", "int64")
    return [forward, find, regions.backward("RoiAlignGrad", find.outputs)]
