"""tf_roi, called through its public functions."""

import tensorflow as tf

import tf_roi
from benchmarks.operators.overlap import OverlapTask
from benchmarks.peers.tensorflow_common import arrays, use_cpu
from benchmarks.tasks import Variant


def variants(task: OverlapTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    boxes, others = tf.constant(task.boxes), tf.constant(task.others)
    return {"eager": Variant(lambda: tf_roi.box_iou(boxes, others, box_format="xyxy"), arrays)}
