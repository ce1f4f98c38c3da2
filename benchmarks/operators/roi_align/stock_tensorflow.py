"""What TensorFlow offers without tf_roi: `crop_and_resize` and a pool.

The border that makes them RoIAlign is added untimed.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.peers.tensorflow_common import by_level, use_cpu, without_races
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant


def sample_corners(low: Any, high: Any, samples: int, map_shape: Any) -> tf.Tensor:
    """From corners as (x, y), to the first and last sample as yxyx fractions of the map."""
    margin = (high - low) / samples / 2
    corners = tf.concat([(low + margin)[:, ::-1], (high - margin)[:, ::-1]], 1)
    return corners / np.tile(np.float32(map_shape[1:3]) - 1, 2)


def with_border(features: np.ndarray) -> np.ndarray:
    return np.pad(features, [(0, 0), (1, 1), (1, 1), (0, 0)], "edge")


def fold_border(gradient: np.ndarray) -> np.ndarray:
    gradient = gradient.copy()
    for view in (gradient, gradient.swapaxes(1, 2)):
        view[:, 1] += view[:, 0]
        view[:, -2] += view[:, -1]
    return gradient[:, 1:-1, 1:-1]


def variants(task: RoiTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    ratio = task.work.sampling_ratio
    if ratio <= 0 or task.work.mode == "onnx_max":
        return {}
    samples, levels = task.work.output_size * ratio, []
    for level in task.levels:
        features, edges = (
            with_border(level.features),
            np.hsplit(level.boxes / level.stride + 0.5, 2),
        )
        levels.append(
            (features, sample_corners(edges[0], edges[1], samples, features.shape), level.images)
        )

    def of_level(*inputs: tf.Tensor) -> tf.Tensor:
        pool = tf.nn.avg_pool2d if task.work.mode == "avg" else tf.nn.max_pool2d
        crops = tf.image.crop_and_resize(*inputs, [samples] * 2)
        return crops if ratio == 1 else pool(crops, ratio, ratio, "VALID")

    function, inputs, results = by_level(task, of_level, levels)

    def variant(function: Callable[..., Any]) -> Variant:
        def without_border(_: Any) -> list[np.ndarray]:
            crops, *gradients = results(without_races(run))
            return [crops, *map(fold_border, gradients)]

        run = functools.partial(function, *inputs)
        return Variant(run, without_border)

    return {"eager": variant(function), "graph": variant(tf.function(function, autograph=False))}
