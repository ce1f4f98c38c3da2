"""tf_roi, called through its public functions."""

import tensorflow as tf

import tf_roi
from benchmarks.operators.paste import PasteTask
from benchmarks.peers.tensorflow_common import arrays, use_cpu
from benchmarks.tasks import Variant


def variants(task: PasteTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    masks, boxes = tf.constant(task.masks), tf.constant(task.boxes)

    def run() -> tf.Tensor:
        return tf_roi.paste_masks(masks, boxes, task.image_size, box_format="xyxy")

    return {"eager": Variant(run, lambda planes: task.summary(arrays(planes)))}
