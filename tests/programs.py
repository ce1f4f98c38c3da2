"""One small program that uses every function, and one small model that uses every layer."""

import keras
import numpy as np
import tensorflow as tf

import tf_roi
from tf_roi import layers

XYXY = {"box_format": "xyxy"}


def inputs(images=2, boxes=3, size=(9, 11), seed=0):
    """Maps [images, *size, 4] and xyxy boxes [images, boxes, 4]."""
    rng = np.random.default_rng(seed)
    low = rng.uniform(-1, 5, (images, boxes, 2))
    corners = np.concatenate([low, low + rng.uniform(1, 6, low.shape)], axis=-1)
    return rng.standard_normal((images, *size, 4), np.float32), np.float32(corners)


def every_function(maps, boxes):
    """Returns [B, N, 2, 2, 4]."""
    values, indices = tf_roi.max_pool_with_mask(maps, 2, ceil_mode=True)
    sparse = tf_roi.max_unpool(values, indices, tf.shape(maps)[1:3])
    deltas = tf_roi.encode_boxes(boxes, [0, 0, 8, 8], **XYXY)
    moved = tf_roi.decode_boxes(deltas * 0.9, [0, 0, 8, 8], **XYXY)
    return (
        tf_roi.roi_align(sparse, moved, 2, **XYXY)
        + tf_roi.roi_align(maps, boxes, 2, mode="max", sampling_ratio=2, **XYXY)
        + tf_roi.multilevel_roi_align(
            [maps, values], boxes, 2, strides=[1, 2], canonical_size=32, **XYXY
        )
        + tf_roi.roi_pool(maps, boxes, 2, **XYXY)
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


def every_op(maps, boxes):
    """Results and derivatives that between them need every raw op."""
    in_maps = with_gradient(lambda maps: with_gradient(every_function)(maps, boxes)[1])(maps)
    return in_maps, with_gradient(lambda boxes: every_function(maps, boxes))(boxes)


def assert_all_close(actual, expected, tolerance=2e-5):
    for one, other in zip(tf.nest.flatten(actual), tf.nest.flatten(expected), strict=True):
        assert one.shape == other.shape
        np.testing.assert_allclose(one, other, tolerance, tolerance)


def every_layer(size=(None, None), boxes=None, images=None, sampling_ratio=0):
    """Takes what `inputs` gives, and returns [B, N, 2, 2, 4]. It learns through our layers."""
    keras.utils.set_random_seed(0)
    given = [
        keras.Input((*size, 4), images, name="maps"),
        keras.Input((boxes, 4), images, name="boxes"),
    ]
    maps = keras.layers.Conv2D(4, 1)(given[0])
    values, indices = layers.MaxPoolWithMask(2, ceil_mode=True)(maps)
    sparse = layers.MaxUnpool()(values, indices, like=maps)
    moved = layers.BoxDecoder(**XYXY)(keras.layers.Dense(4)(given[1]) / 100, given[1])
    deltas = layers.BoxEncoder(**XYXY)(moved, given[1])
    align = {"sampling_ratio": sampling_ratio, **XYXY}
    pyramid = layers.MultilevelRoIAlign(2, strides=[1, 2], canonical_size=32, **align)
    crops = (
        layers.RoIAlign(2, **align)(sparse, given[1])
        + pyramid([maps, values], given[1])
        + layers.RoIPool(2, **XYXY)(maps, given[1])
    )
    return keras.Model(given, crops + keras.ops.expand_dims(keras.ops.expand_dims(deltas, 2), 2))
