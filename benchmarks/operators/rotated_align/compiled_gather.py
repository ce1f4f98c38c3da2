"""Rotated RoIAlign as people write it in stock ops, with gathers, under XLA."""

import functools
import itertools

import numpy as np
import tensorflow as tf

from benchmarks.operators.roi_align.compiled_gather import neighbours
from benchmarks.operators.rotated_align import RotatedTask
from benchmarks.peers.tensorflow_common import by_level, use_cpu
from benchmarks.tasks import Variant


def variants(task: RotatedTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    side, ratio = task.work.output_size, task.work.sampling_ratio
    steps = [(np.arange(side, dtype="f") + (i + 0.5) / ratio) / side - 0.5 for i in range(ratio)]

    def of_level(features: tf.Tensor, boxes: tf.Tensor, images: tf.Tensor) -> tf.Tensor:
        _, height, width, channels = features.shape
        table, first = tf.reshape(features, [-1, channels]), images[:, None, None] * height * width
        x, y, w, h, angle = tf.unstack(boxes[:, None, None], 5, 3)
        cos, sin, terms = tf.cos(angle), tf.sin(angle), []
        for down, across in itertools.product(steps, steps):
            u, v = across * w, down[:, None] * h
            taps = (
                neighbours(y - u * sin + v * cos, height),
                neighbours(x + u * cos + v * sin, width),
            )
            terms += [
                tf.gather(table, first + row * width + column) * (a * b / ratio**2)[..., None]
                for (row, a), (column, b) in itertools.product(*taps)
            ]
        return tf.add_n(terms)

    def on_map(rows: np.ndarray, stride: int) -> np.ndarray:
        return (task.turned[rows] / ([stride] * 4 + [1]) - [0.5, 0.5, 0, 0, 0]).astype("f")

    levels = [(x.features, on_map(x.rows, x.stride), x.images) for x in task.levels]
    function, inputs, results = by_level(task, of_level, levels)
    compiled = tf.function(function, jit_compile=True, autograph=False)
    return {"channels_last": Variant(functools.partial(compiled, *inputs), results)}
