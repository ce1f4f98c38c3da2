"""What TensorFlow offers without tf_roi."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.peers.tensorflow_common import in_layout, restored, stored, use_cpu, with_gradients
from benchmarks.regions import LevelBoxes, RoiTask
from benchmarks.tasks import Variant


def _sample_corners(level: LevelBoxes, samples: int) -> np.ndarray:
    """The first and last sample of each box, as fractions of the map with its border."""
    low, high = np.split(level.boxes[:, [1, 0, 3, 2]] / level.stride + 0.5, 2, axis=1)
    margin = (high - low) / samples / 2
    return np.hstack([low + margin, high - margin]) / np.tile(
        np.add(level.features.shape[1:3], 1), 2
    )


def _fold_border(gradient: np.ndarray) -> np.ndarray:
    gradient = gradient.copy()
    for view in (gradient, gradient.swapaxes(1, 2)):
        view[:, 1] += view[:, 0]
        view[:, -2] += view[:, -1]
    return gradient[:, 1:-1, 1:-1]


def variants(task: RoiTask) -> dict[str, Variant]:
    """crop_and_resize and a pool. The border that makes them RoIAlign is added untimed."""
    use_cpu(task.threads)
    ratio = task.work.sampling_ratio
    if ratio <= 0 or task.work.mode == "onnx_max":
        return {}
    samples = task.work.output_size * ratio
    border = [(0, 0), (1, 1), (1, 1), (0, 0)]
    maps = [
        tf.constant(stored(task, np.pad(level.features, border, "edge"))) for level in task.levels
    ]
    corners = [tf.constant(_sample_corners(level, samples), tf.float32) for level in task.levels]
    images = [tf.constant(level.images) for level in task.levels]

    def forward(maps: list[tf.Tensor]) -> list[tf.Tensor]:
        pool = tf.nn.avg_pool2d if task.work.mode == "avg" else tf.nn.max_pool2d
        crops = (
            tf.image.crop_and_resize(*inputs, [samples] * 2)
            for inputs in zip(maps, corners, images, strict=True)
        )
        return [crop if ratio == 1 else pool(crop, ratio, ratio, "VALID") for crop in crops]

    def results(returned: Any) -> list[np.ndarray]:
        crops, gradients = returned if task.backward else (returned, [])
        return [task.merge(restored(task, crops)), *map(_fold_border, restored(task, gradients))]

    run: Callable[[], Any] = functools.partial(in_layout(task, forward), maps)
    if task.backward:
        # Otherwise the threads of crop_and_resize's gradient race, and it loses updates.
        tf.config.experimental.enable_op_determinism()
        gradient = [
            tf.constant(stored(task, task.crops_gradient[level.rows])) for level in task.levels
        ]
        run = with_gradients(run, maps, gradient)
    return {"eager": Variant(run, results), "graph": Variant(tf.function(run), results)}
