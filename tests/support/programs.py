"""One small program and one small model, each the sum of a part from every record."""

import functools

import keras
import numpy as np
import tensorflow as tf

from tests import records

XYXY = {"box_format": "xyxy"}


def inputs(images=2, boxes=3, size=(9, 11), seed=0):
    """Maps [images, *size, 4] and xyxy boxes [images, boxes, 4]."""
    rng = np.random.default_rng(seed)
    low = rng.uniform(-1, 5, (images, boxes, 2))
    corners = np.concatenate([low, low + rng.uniform(1, 6, low.shape)], axis=-1)
    return rng.standard_normal((images, *size, 4), np.float32), np.float32(corners)


def every_function(maps, boxes):
    """Returns [B, N, 2, 2, 4]."""
    return functools.reduce(
        tf.add, (record.program(maps, boxes) for record in records.OF_EVERY_FAMILY)
    )


def with_gradient(function):
    """Returns a function that gives the result, and a gradient in the first input."""

    def both_ways(first, *others):
        with tf.GradientTape() as tape:
            tape.watch(first)
            result = function(first, *others)
            loss = tf.reduce_sum(tf.sin(result))
        return result, tape.gradient(loss, first)

    return both_ways


def derivatives_of(function, maps, boxes):
    """Results and derivatives that between them need every raw op behind `function`."""
    in_maps = with_gradient(lambda maps: with_gradient(function)(maps, boxes)[1])(maps)
    return in_maps, with_gradient(lambda boxes: function(maps, boxes))(boxes)


def every_op(maps, boxes):
    return derivatives_of(every_function, maps, boxes)


def assert_all_close(actual, expected, tolerance=2e-5):
    for one, other in zip(tf.nest.flatten(actual), tf.nest.flatten(expected), strict=True):
        assert one.shape == other.shape
        np.testing.assert_allclose(one, other, tolerance, tolerance)


def every_layer():
    """Takes what `inputs` gives, and returns [B, N, 2, 2, 4]. It learns through our layers."""
    keras.utils.set_random_seed(0)
    given = [keras.Input((None, None, 4), name="maps"), keras.Input((None, 4), name="boxes")]
    maps = keras.layers.Conv2D(4, 1)(given[0])
    parts = (record.model(maps, given[1]) for record in records.OF_EVERY_FAMILY)
    return keras.Model(given, functools.reduce(keras.ops.add, parts))
