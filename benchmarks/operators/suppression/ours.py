"""tf_roi, called through its public functions."""

import tensorflow as tf

import tf_roi
from benchmarks.operators.suppression import NmsTask
from benchmarks.peers.tensorflow_common import arrays, use_cpu
from benchmarks.tasks import Variant


def variants(task: NmsTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    boxes, scores, work = tf.constant(task.boxes), tf.constant(task.scores), task.work

    def run() -> tf_roi.Detections:
        return tf_roi.non_max_suppression(
            boxes,
            scores,
            work.max_detections,
            box_format="xyxy",
            iou_threshold=work.iou_threshold,
            score_threshold=work.score_threshold,
        )

    return {"eager": Variant(run, lambda x: task.summary_of_padded(*arrays([*x[:2], x.counts])))}
