"""tf_roi, called through its public functions."""

from benchmarks.operators.roi_align import ours
from benchmarks.operators.volume_align import VolumeTask
from benchmarks.tasks import Variant


def variants(task: VolumeTask) -> dict[str, Variant]:
    return ours.variants(task, task.boxes, "xyzxyz")
