"""tf_roi, called through its public functions."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

import tf_roi
from benchmarks.peers.tensorflow_common import (
    arrays,
    as_program,
    garden_program,
    restored,
    use_cpu,
    with_gradients,
)
from benchmarks.tasks import (
    CoderTask,
    GardenTask,
    MaxPoolTask,
    RoiTask,
    Variant,
)

VERSION = "{version} ({instruction_set})".format(**tf_roi.build_info())


def align_program(task: RoiTask) -> tuple[Callable[..., Any], list[Any]]:
    """A function and its inputs, which must be arguments for XLA not to take them as constants."""
    use_cpu(task.threads)
    size, strides, ratio = task.work.output_size, task.work.strides, task.work.sampling_ratio

    def forward(maps: list[tf.Tensor], boxes: tf.Tensor, images: tf.Tensor) -> tf.Tensor:
        shared: dict[str, Any] = {
            "box_format": "xyxy",
            "box_indices": images,
            "sampling_ratio": ratio,
            "mode": task.work.mode,
            "data_format": task.work.data_format,
        }
        if len(maps) == 1:
            return tf_roi.roi_align(maps[0], boxes, size, spatial_scale=1 / strides[0], **shared)
        return tf_roi.multilevel_roi_align(maps, boxes, size, strides=strides, **shared)

    images = np.where(task.is_padding, -1, task.images)
    return as_program(task, forward, [task.maps, task.boxes, images], task.work.dtype)


def align_variant(task: RoiTask, function: Callable[..., Any], inputs: list[Any]) -> Variant:
    return Variant(functools.partial(function, *inputs), functools.partial(restored, task))


def roi_align(task: RoiTask) -> dict[str, Variant]:
    function, inputs = align_program(task)
    return {
        "eager": align_variant(task, function, inputs),
        "graph": align_variant(task, tf.function(function, autograph=False), inputs),
    }


def garden(task: GardenTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    function, inputs = garden_program(task, tf_roi.compat.multilevel_crop_and_resize)
    return {"eager": Variant(functools.partial(function, *inputs), arrays)}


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
    return {"eager": Variant(run, arrays)}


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
    return {"eager": Variant(run, arrays)}


def box_coder(task: CoderTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    rows, anchors = tf.constant(task.rows), tf.constant(task.anchors)
    function: Any = tf_roi.decode_boxes if task.decodes else tf_roi.encode_boxes

    def run() -> tf.Tensor:
        return function(
            rows, anchors, box_format="xyxy", variance=task.variance, pairwise=not task.decodes
        )

    return {"eager": Variant(run, arrays)}
