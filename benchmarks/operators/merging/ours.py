"""tf_roi, called through its public functions."""

from typing import Any

import tensorflow as tf

import tf_roi
from benchmarks.operators.merging import MergeTask
from benchmarks.peers.tensorflow_common import arrays, use_cpu
from benchmarks.tasks import Variant


def variants(task: MergeTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    given = tf.constant(task.boxes), tf.constant(task.scores), task.max_detections

    def run() -> Any:
        if task.merge:
            return tf_roi.merge_boxes(*given, box_format="xyxy", merge=task.merge).detections
        return tf_roi.non_max_suppression(*given, box_format="xyxy", iou_mode="ios")

    return {"eager": Variant(run, arrays)}
