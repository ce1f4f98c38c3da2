"""tf_roi, called through its public function."""

import functools

import tensorflow as tf
from pycocotools import mask

import tf_roi
from benchmarks.operators.encoding import EncodeTask
from benchmarks.peers.tensorflow_common import use_cpu
from benchmarks.tasks import Variant


def variants(task: EncodeTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    masks, boxes = tf.constant(task.masks), tf.constant(task.boxes)
    return {
        "eager": Variant(
            lambda: tf_roi.encode_masks(masks, boxes, task.image_size, box_format="xyxy"),
            functools.partial(task.summary, mask),
        )
    }
