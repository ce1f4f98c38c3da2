"""What TensorFlow offers without tf_roi."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.peers import model_garden
from benchmarks.peers.tensorflow_common import (
    arrays,
    garden_program,
    in_layout,
    restored,
    stored,
    use_cpu,
    with_gradients,
)
from benchmarks.tasks import CoderTask, GardenTask, LevelBoxes, MaxPoolTask, RoiTask, Variant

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


def max_pool(task: MaxPoolTask) -> dict[str, Variant]:
    """Its op has no explicit padding, so that is added untimed."""
    use_cpu(task.threads)
    pad, (_, height, width, channels) = task.padding, task.maps.shape
    border = [(0, 0), (pad, pad), (pad, pad), (0, 0)]
    maps = tf.constant(np.pad(task.maps, border, constant_values=-np.inf))

    def forward() -> Any:
        return tuple(tf.nn.max_pool_with_argmax(maps, task.size, task.stride, "VALID"))

    def results(returned: Any) -> list[np.ndarray]:
        values, indices, *gradients = (tensor.numpy() for tensor in tf.nest.flatten(returned))
        y, x = np.divmod(indices // channels, width + 2 * pad)
        inside = np.s_[:, pad : pad + height, pad : pad + width]
        return [values, (y - pad) * width + x - pad, *(gradient[inside] for gradient in gradients)]

    run = (
        with_gradients(forward, maps, tf.constant(task.values_gradient))
        if task.backward
        else forward
    )
    return {"eager": Variant(run, results)}


def box_coder(task: CoderTask) -> dict[str, Variant]:
    """The plain formula, written on single coordinates and on pairs of them, under XLA."""
    use_cpu(task.threads)
    inputs = (
        tf.constant(task.rows if task.decodes else task.rows[:, None]),
        tf.constant(task.anchors),
    )
    center_variance, size_variance = task.variance[1:3]

    def code_axes(a: Any, b: Any, low: Any, high: Any) -> tuple[Any, Any]:
        size, center = high - low, (low + high) / 2
        if not task.decodes:
            return ((a + b) / 2 - center) / size / center_variance, tf.math.log(
                (b - a) / size
            ) / size_variance
        center += a * center_variance * size
        half = tf.exp(tf.minimum(b * size_variance, task.max_log_scale)) * size / 2
        return center - half, center + half

    def on_pairs(rows: tf.Tensor, anchors: tf.Tensor) -> tf.Tensor:
        return tf.concat(code_axes(*tf.split(rows, 2, -1), *tf.split(anchors, 2, -1)), -1)

    def on_coordinates(rows: tf.Tensor, anchors: tf.Tensor) -> tf.Tensor:
        own, theirs = tf.unstack(rows, axis=-1), tf.unstack(anchors, axis=-1)
        x, y = (code_axes(*own[axis::2], *theirs[axis::2]) for axis in (0, 1))
        return tf.stack([x[0], y[0], x[1], y[1]], -1)

    return {
        formula.__name__: Variant(
            functools.partial(tf.function(formula, jit_compile=True, autograph=False), *inputs),
            lambda result: [result.numpy()],
        )
        for formula in (on_pairs, on_coordinates)
    }


def garden(task: GardenTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    function, inputs = garden_program(task, model_garden.load())
    return {
        name: Variant(functools.partial(tf.function(function, jit_compile=jit), *inputs), arrays)
        for name, jit in (("graph", False), ("xla", True))
    }
