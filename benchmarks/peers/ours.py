"""tf_roi, called eagerly through its public functions."""

from typing import Any

import numpy as np
import tensorflow as tf

import tf_roi
from benchmarks.peers.tensorflow_common import use_cpu, with_gradients
from benchmarks.tasks import RoiTask, Variant

VERSION = "{version} ({instruction_set})".format(**tf_roi.build_info())


def _arrays(results: Any) -> list[np.ndarray]:
    return [result.numpy() for result in tf.nest.flatten(results)]


def roi_align(task: RoiTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    work, maps = task.work, [tf.constant(level) for level in task.maps]
    boxes = tf.constant(task.boxes)
    shared: dict[str, Any] = {
        "box_format": "xyxy",
        "box_indices": tf.constant(task.images),
        "sampling_ratio": work.sampling_ratio,
    }

    def forward() -> tf.Tensor:
        size, strides = work.output_size, work.strides
        if len(maps) == 1:
            return tf_roi.roi_align(maps[0], boxes, size, spatial_scale=1 / strides[0], **shared)
        return tf_roi.multilevel_roi_align(maps, boxes, size, strides=strides, **shared)

    run = (
        with_gradients(forward, maps, tf.constant(task.crops_gradient))
        if task.backward
        else forward
    )
    return {"channels_last": Variant(run, _arrays)}
