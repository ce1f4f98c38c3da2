"""RoIPool."""

from harness.device import Op
from harness.regions import Regions


def raw_ops(regions: Regions, backward: bool = True) -> list[Op]:
    """The first op gives the crops, and with `backward` the last gives the gradients."""
    if not backward:
        return [regions.forward("RoiPool")]
    forward = regions.forward("RoiPoolWithArgmax", None, "int64")
    return [forward, regions.backward("RoiPoolGrad", forward.outputs[1:])]
