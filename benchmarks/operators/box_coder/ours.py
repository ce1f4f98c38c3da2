"""tf_roi, called through its public functions."""

from typing import Any

import tensorflow as tf

import tf_roi
from benchmarks.operators.box_coder import CoderTask
from benchmarks.peers.tensorflow_common import arrays, use_cpu
from benchmarks.tasks import Variant


def variants(task: CoderTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    rows, anchors = tf.constant(task.rows), tf.constant(task.anchors)
    function: Any = tf_roi.decode_boxes if task.decodes else tf_roi.encode_boxes

    def run() -> tf.Tensor:
        return function(
            rows, anchors, box_format="xyxy", variance=task.variance, pairwise=not task.decodes
        )

    return {"eager": Variant(run, arrays)}
