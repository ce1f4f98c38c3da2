"""tf_roi, called through its public functions."""

import tensorflow as tf

import tf_roi
from benchmarks.operators.rotated_pairs import PairsTask
from benchmarks.peers.tensorflow_common import arrays, use_cpu
from benchmarks.tasks import Variant

_FORMAT = "center_xywhr_deg_cw"


def variants(task: PairsTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    boxes, others, scores = map(tf.constant, (task.boxes, task.others, task.scores))
    if not task.suppresses:
        return {"eager": Variant(lambda: tf_roi.box_iou(boxes, others, box_format=_FORMAT), arrays)}

    def run() -> tf_roi.Detections:
        return tf_roi.non_max_suppression(
            boxes, scores, len(task.boxes), box_format=_FORMAT, iou_threshold=task.iou_threshold
        )

    return {"eager": Variant(run, lambda found: arrays(found.indices[: found.counts]))}
