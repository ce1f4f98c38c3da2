"""tf_roi, called through its public functions."""

from benchmarks.operators.roi_align import ours
from benchmarks.operators.rotated_align import RotatedTask
from benchmarks.tasks import Variant


def variants(task: RotatedTask) -> dict[str, Variant]:
    return ours.variants(task, task.turned, "center_xywhr_rad_ccw")
