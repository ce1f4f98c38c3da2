"""Tensors of more than 2**31 elements, in float16. Each test needs up to 14 GB of memory.

The last image or box lies past that mark, and must give what it gives alone.
"""

import numpy as np
import pytest
import tensorflow as tf

import tf_roi

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("cpu")]

MARK = 2**31
LAYOUTS = pytest.mark.parametrize("layout", ["channels_last", "channels_first"])
CROPPERS = {
    "avg": tf_roi.roi_align,
    "max": lambda *arguments, **named: tf_roi.roi_align(*arguments, mode="max", **named),
    "pool": tf_roi.roi_pool,
}


def noise(*shape, layout="channels_last"):
    values = np.random.default_rng(0).standard_normal(shape, np.float32).astype(np.float16)
    return tf.constant(np.moveaxis(values, -1, 1) if layout == "channels_first" else values)


def after_zeros(last, past=MARK):
    """`last`, after enough zeros that all of it lies past that many elements."""
    zeros = past // last.shape[1:].num_elements() + 1
    return tf.pad(last, [(zeros, 0)] + [(0, 0)] * (last.shape.rank - 1))


def both_ways(function, source):
    """The result, and the gradient of half its square."""
    with tf.GradientTape() as tape:
        tape.watch(source)
        result = function(source)
    return result, tape.gradient(result, source, result)


def assert_ends_with(large, small):
    assert tf.reduce_any(small != 0)
    np.testing.assert_array_equal(large[-len(small) :], small)
    assert not any(np.asarray(large[row]).any() for row in (0, len(large) // 2, -len(small) - 1))


@LAYOUTS
@pytest.mark.parametrize(("name", "channels"), [("avg", 3), *((name, 96) for name in CROPPERS)])
def test_large_batch_of_maps(name, channels, layout):
    def crop(maps):
        box = [[len(maps) - 1, 3.3, 40.2, 170.9, 199.5]]
        return CROPPERS[name](maps, box, 7, box_format="xyxy", data_format=layout)

    last = noise(1, 200, 180, channels, layout=layout)
    (crops, gradient), expected = both_ways(crop, after_zeros(last)), both_ways(crop, last)
    np.testing.assert_array_equal(crops, expected[0])
    assert_ends_with(gradient, expected[1])


@pytest.mark.parametrize("name", CROPPERS)
def test_one_large_map(name):
    def crop(maps):
        top = maps.shape[1] - 16
        return CROPPERS[name](maps, [[8, top + 2, 40, top + 14]], 4, box_format="xyxy")

    last = noise(16, 2048, 256)
    crops, gradient = both_ways(crop, after_zeros(last)[None])
    expected = both_ways(crop, last[None])
    np.testing.assert_allclose(crops, expected[0], atol=2e-3)  # Positions are coarser down there.
    np.testing.assert_allclose(gradient[0, -16:], expected[1][0], atol=2e-3)
    assert tf.reduce_any(expected[1] != 0)


@LAYOUTS
@pytest.mark.parametrize("name", CROPPERS)
def test_many_crops(name, layout):
    """Only the mean has a backward pass here. The winners of a maximum would take 17 GB more."""
    maps, count = noise(1, 20, 18, 256, layout=layout), MARK // (32 * 32 * 256) + 2

    def run(boxes):
        def crop(maps):
            return CROPPERS[name](maps, boxes, 32, box_format="xyxy", data_format=layout)

        return both_ways(crop, maps) if name == "avg" else (crop(maps), 0)

    box, padding = [0, 1.5, 2.5, 17, 16], [-1, 0, 0, 0, 0]
    (crops, gradient), expected = run([padding] * (count - 1) + [box]), run([box])
    assert_ends_with(crops, expected[0])
    np.testing.assert_array_equal(gradient, expected[1])


@LAYOUTS
def test_pooling_and_unpooling(layout):
    def pool(maps):
        return tf_roi.max_pool_with_mask(maps, 4, index_dtype="int32", data_format=layout)

    def unpool(values, indices):
        return both_ways(lambda x: tf_roi.max_unpool(x, indices, 128, data_format=layout), values)

    last = noise(1, 128, 128, 64, layout=layout)
    for run in (
        lambda maps: both_ways(lambda x: pool(x)[0], maps),
        lambda maps: unpool(*pool(maps)),
    ):
        for large, small in zip(run(after_zeros(last)), run(last), strict=True):
            assert_ends_with(large, small)
        del large


@pytest.mark.parametrize("function", [tf_roi.encode_boxes, tf_roi.decode_boxes])
def test_box_coding(function):
    anchors, rows = (
        tf.cast(noise(count, 4), tf.float32) + np.float32([0, 0, 9, 9])
        for count in (2**15, 2**14 + 2)
    )
    result = function(rows, anchors, box_format="xyxy", pairwise=True)
    for row in (0, len(rows) - 1):
        np.testing.assert_array_equal(result[row], function(rows[row], anchors, box_format="xyxy"))
