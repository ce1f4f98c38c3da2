"""tf_roi, called through its public functions."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

import tf_roi
from benchmarks.peers.tensorflow_common import as_program, restored, use_cpu
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant


def align_program(
    task: RoiTask, boxes: Any = None, box_format: str = "xyxy"
) -> tuple[Callable[..., Any], list[Any]]:
    """A function and its inputs, which must be arguments for XLA not to take them as constants."""
    use_cpu(task.threads)
    size, strides, ratio = task.work.output_size, task.work.strides, task.work.sampling_ratio

    def forward(maps: list[tf.Tensor], boxes: tf.Tensor, images: tf.Tensor) -> tf.Tensor:
        shared: dict[str, Any] = {
            "box_format": box_format,
            "box_indices": images,
            "sampling_ratio": ratio,
            "mode": task.work.mode,
            "data_format": task.work.data_format,
        }
        if len(maps) == 1:
            return tf_roi.roi_align(maps[0], boxes, size, spatial_scale=1 / strides[0], **shared)
        return tf_roi.multilevel_roi_align(maps, boxes, size, strides=strides, **shared)

    images = np.where(task.is_padding, -1, task.images)
    boxes = task.boxes if boxes is None else boxes
    return as_program(task, forward, [task.maps, boxes, images], task.work.dtype)


def align_variant(task: RoiTask, function: Callable[..., Any], inputs: list[Any]) -> Variant:
    return Variant(functools.partial(function, *inputs), functools.partial(restored, task))


def eager_and_graph(
    task: RoiTask, function: Callable[..., Any], inputs: list[Any]
) -> dict[str, Variant]:
    return {
        "eager": align_variant(task, function, inputs),
        "graph": align_variant(task, tf.function(function, autograph=False), inputs),
    }


def variants(task: RoiTask, *boxes_and_format: Any) -> dict[str, Variant]:
    return eager_and_graph(task, *align_program(task, *boxes_and_format))
