"""The raw ops of the IoU and of suppression, on rotated boxes."""

from benchmarks.gpu.variants import as_variant
from benchmarks.operators.overlap import cuda as overlap
from benchmarks.operators.rotated_pairs import PairsTask
from benchmarks.operators.suppression import cuda as suppression
from benchmarks.tasks import Variant
from harness.device import Device

_FORMAT = "center_xywhr_deg_cw"


def variant(device: Device, task: PairsTask, dtype: str) -> Variant:
    boxes, others, scores = map(device.upload, (task.boxes, task.others, task.scores))
    count = len(task.boxes)
    if not task.suppresses:
        return as_variant([overlap.all_pairs(boxes, others, _FORMAT)])
    op = suppression.raw_op(
        boxes, scores, task.iou_threshold, max_detections=count, box_format=_FORMAT
    )
    return as_variant([op], 5, lambda found: [found[3][: found[4]]])
