"""What TensorFlow offers without tf_roi. Only its form for one class compiles."""

from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.operators.suppression import NmsTask
from benchmarks.peers.tensorflow_common import arrays, use_cpu
from benchmarks.tasks import Variant


def variants(task: NmsTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    most, thresholds = (
        task.work.max_detections,
        (task.work.iou_threshold, task.work.score_threshold),
    )
    boxes, scores = tf.constant(task.boxes), tf.constant(task.scores)

    def combined() -> list[tf.Tensor]:
        found = tf.image.combined_non_max_suppression(
            boxes, scores, most, most, *thresholds, clip_boxes=False
        )
        return [*found[:2], found.valid_detections]

    found = {"combined": Variant(combined, lambda x: task.summary_of_padded(*arrays(x)))}
    if task.work.classes > 1:
        return found
    rows = task.boxes[:, :, 0], task.scores[:, :, 0]
    batch = list(map(tf.constant, rows))
    images = list(zip(*map(tf.unstack, batch), strict=True))

    def summary(kept: Any) -> list[np.ndarray]:
        return task.summary((x[own], y[own]) for x, y, own in zip(*rows, arrays(kept), strict=True))

    @tf.function(jit_compile=True, autograph=False)
    def tiled(boxes: tf.Tensor, scores: tf.Tensor) -> Any:
        return tf.image.non_max_suppression_padded(boxes, scores, most, *thresholds, True)

    return found | {
        "each image": Variant(
            lambda: [tf.image.non_max_suppression(*x, most, *thresholds) for x in images], summary
        ),
        "tiled, XLA": Variant(
            lambda: tiled(*batch),
            lambda found: summary([kept[:count] for kept, count in zip(*found, strict=True)]),
        ),
    }
