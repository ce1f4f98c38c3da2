"""tf_roi, called eagerly through its public functions."""

from typing import Any

import numpy as np
import tensorflow as tf

import tf_roi
from benchmarks.peers.tensorflow_common import use_cpu, with_gradients
from benchmarks.tasks import CoderTask, MaxPoolTask, RoiTask, Variant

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


def roi_pool(task: RoiTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    features, boxes, images = map(tf.constant, (task.maps[0], task.boxes, task.images))
    size, scale = task.work.output_size, 1 / task.work.strides[0]

    def forward() -> tf.Tensor:
        return tf_roi.roi_pool(
            features, boxes, size, box_format="xyxy", box_indices=images, spatial_scale=scale
        )

    run = (
        with_gradients(forward, features, tf.constant(task.crops_gradient))
        if task.backward
        else forward
    )
    return {"channels_last": Variant(run, _arrays)}


def max_pool(task: MaxPoolTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    maps = tf.constant(task.maps)

    def forward() -> Any:
        return tf_roi.max_pool_with_mask(maps, task.size, strides=task.stride, padding=task.padding)

    run = (
        with_gradients(forward, maps, tf.constant(task.values_gradient))
        if task.backward
        else forward
    )
    return {"channels_last": Variant(run, _arrays)}


def box_coder(task: CoderTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    rows, anchors = tf.constant(task.rows), tf.constant(task.anchors)
    function: Any = tf_roi.decode_boxes if task.decodes else tf_roi.encode_boxes

    def run() -> tf.Tensor:
        return function(
            rows, anchors, box_format="xyxy", variance=task.variance, pairwise=not task.decodes
        )

    return {"eager": Variant(run, _arrays)}
