"""tf_roi, called through its public functions."""

import tensorflow as tf

import tf_roi
from benchmarks.operators.matching import MatchTask
from benchmarks.peers.tensorflow_common import arrays, use_cpu
from benchmarks.tasks import Variant


def variants(task: MatchTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    anchors, boxes, counts = map(tf.constant, (task.anchors, task.boxes, task.counts))

    def run() -> tf_roi.Matches:
        return tf_roi.match_boxes(
            anchors, boxes, box_format="xyxy", thresholds=task.thresholds, boxes_per_image=counts
        )

    return {"eager": Variant(run, lambda x: task.summary(arrays([x.ious, x.indices, x.states])))}
