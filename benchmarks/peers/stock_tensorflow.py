"""What TensorFlow offers without tf_roi."""

from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.peers.tensorflow_common import use_cpu, with_gradients
from benchmarks.tasks import LevelBoxes, RoiTask, Variant

VERSION = tf.__version__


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


def roi_align(task: RoiTask) -> dict[str, Variant]:
    """crop_and_resize and avg_pool. The border that makes them RoIAlign is added untimed."""
    use_cpu(task.threads)
    ratio = task.work.sampling_ratio
    if ratio <= 0:
        return {}
    samples = task.work.output_size * ratio
    border = [(0, 0), (1, 1), (1, 1), (0, 0)]
    maps = [tf.constant(np.pad(level.features, border, "edge")) for level in task.levels]
    corners = [tf.constant(_sample_corners(level, samples), tf.float32) for level in task.levels]
    images = [tf.constant(level.images) for level in task.levels]

    def forward() -> list[tf.Tensor]:
        return [
            tf.nn.avg_pool2d(
                tf.image.crop_and_resize(*inputs, [samples] * 2), ratio, ratio, "VALID"
            )
            for inputs in zip(maps, corners, images, strict=True)
        ]

    def results(returned: Any) -> list[np.ndarray]:
        crops, gradients = returned if task.backward else (returned, [])
        return [task.merge(crops), *(_fold_border(gradient.numpy()) for gradient in gradients)]

    run = forward
    if task.backward:
        # Otherwise the threads of crop_and_resize's gradient race, and it loses updates.
        tf.config.experimental.enable_op_determinism()
        gradient = [tf.constant(task.crops_gradient[level.rows]) for level in task.levels]
        run = with_gradients(forward, maps, gradient)
    return {"eager": Variant(run, results), "graph": Variant(tf.function(run), results)}
