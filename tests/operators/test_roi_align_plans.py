"""Each of the CPU's plans for RoIAlign's means, and the choice among them."""

import dataclasses
import functools

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from harness import plans
from tests.cases import numbers, roi_align
from tests.records._record import ROTATED
from tests.support import helpers
from tests.support.programs import XYXY

pytestmark = pytest.mark.usefixtures("cpu")
LIBRARY = tf_roi.library_path()


@functools.cache
def case_of(name, dtype, channels):
    case, rng = roi_align.cases()[name], np.random.default_rng(0)
    maps = [rng.standard_normal((*level.shape[:-1], channels)) for level in case.maps]
    return dataclasses.replace(case, maps=maps, dtype=dtype, crops_gradient=None)


def plans_of(crop, maps):
    with tf.GradientTape() as tape:
        tape.watch(maps)
        crops = crop(maps)
    forward = plans.last(LIBRARY)
    tape.gradient(crops, maps)
    return forward, plans.last(LIBRARY)


@pytest.mark.vector_loops
@pytest.mark.parametrize("plan", sorted({*plans.FORWARD, *plans.BACKWARD}))
@pytest.mark.parametrize("dtype", numbers.DTYPES)
@pytest.mark.parametrize("channels", [3, 295])  # Less than a vector, and more than any block.
@pytest.mark.parametrize("name", ["random_0", "random_3", "volume_1", "rotated_0"])
def test_every_plan_conforms(name, channels, dtype, plan):
    with plans.forced(LIBRARY, plan):
        helpers.conforms(case_of(name, dtype, channels))
        own = ["scatter"] * (dtype != "float64") if "rotated" in name else ["streamed", "axes"]
        can_run = plan in ("registers", "mixer", *own)
        assert (plans.last(LIBRARY) == plan) == can_run


@pytest.mark.vector_loops
@pytest.mark.parametrize("odd", [np.nan, np.inf])
@pytest.mark.parametrize("angle", [0, 90, 33])
def test_the_lattice_reads_no_pixel_without_weight(angle, odd):
    """At right angles, every sample lies on a pixel."""
    maps = np.ones((1, 12, 12, 3), np.float32)
    maps[0, 5, 6, 1] = odd

    def crop(plan):
        with plans.forced(LIBRARY, plan):
            return tf_roi.roi_align(maps, [[6, 6, 6, 6, angle]], 6, sampling_ratio=1, **ROTATED)

    np.testing.assert_allclose(crop("lattice"), crop("registers"), 1e-6)
    assert angle == 33 or np.count_nonzero(~np.isfinite(crop("lattice"))) == 1


def gradient_by(plan, maps, boxes, upstream, **settings):
    with plans.forced(LIBRARY, plan):
        with tf.GradientTape() as tape:
            tape.watch(maps)
            crops = tf_roi.roi_align(maps, boxes, upstream.shape[1:3], **settings, **ROTATED)
        return tape.gradient(crops, maps, tf.constant(upstream)).numpy()


@pytest.mark.vector_loops
@pytest.mark.parametrize("odd", [np.nan, np.inf])
@pytest.mark.parametrize("angle", [0, 90, 33])
def test_scattering_reaches_no_pixel_without_weight(angle, odd):
    upstream = np.ones((1, 6, 6, 3), np.float32)
    upstream[0, 2, 3, 1] = odd
    found, expected = (
        gradient_by(
            plan, tf.ones([1, 12, 12, 3]), [[6, 6, 6, 6, angle]], upstream, sampling_ratio=1
        )
        for plan in ("scatter", "registers")
    )
    np.testing.assert_allclose(found, expected, 1e-6, 1e-6)
    assert np.count_nonzero(~np.isfinite(found)) == (4 if angle == 33 else 1)


@pytest.mark.vector_loops
def test_scattering_does_not_depend_on_the_tiles():
    """A map of several tiles, whose edges move when it starts further up and to the left."""
    rng, shift = np.random.default_rng(0), np.float32([64, 32, 0, 0, 0])
    # On a lattice of sixteenths of a pixel, so that the shift rounds nothing.
    boxes = np.float32([[200, 180, 300, 20, 0], [170, 200, 150, 80, 90], [190, 190, 75, 40, 180]])
    upstream = rng.standard_normal((3, 40, 150, 3), np.float32)
    here, there = (
        gradient_by("scatter", tf.ones([1, 450, 450, 3]), x, upstream, sampling_ratio=2)
        for x in (boxes, boxes + shift)
    )
    assert here[:, :-32, :-64].tobytes() == there[:, 32:, 64:].tobytes()


@pytest.mark.vector_loops
@pytest.mark.parametrize("width", [70, 3e5, 2.0**32 * 3, 1e30])
def test_the_lattice_with_samples_far_off_the_map(width):
    """Only the middle bins' are on it. At 3 times 2³², the others would be if integers wrapped."""
    maps = tf.constant(np.random.default_rng(0).standard_normal((1, 12, 12, 3), np.float32))
    boxes, upstream = [[6.25, 6, width, 6, 0]], np.ones((1, 2, 3, 3), np.float32)

    def both_ways(forward, backward):
        with plans.forced(LIBRARY, forward):
            crops = tf_roi.roi_align(maps, boxes, (2, 3), sampling_ratio=1, **ROTATED)
        return crops, gradient_by(backward, maps, boxes, upstream, sampling_ratio=1)

    pairs = zip(both_ways("lattice", "scatter"), both_ways("registers", "registers"), strict=True)
    for found, expected in pairs:
        np.testing.assert_allclose(found, expected, 0, 1e-6)


@pytest.mark.vector_loops
@pytest.mark.parametrize("dtype", numbers.DTYPES)
def test_crops_with_channels_first_that_are_larger_than_the_cache(dtype):
    """They are streamed a slab at a time, and here the last slab has one channel."""
    rng = np.random.default_rng(0)
    maps = tf.cast(rng.integers(0, 8, (1, 150, 200, 129)), dtype)
    boxes = np.float32(np.tile(rng.integers(-30, 150, (1400, 2)), 2) + np.array([0, 0, 7, 14]))
    last = tf_roi.roi_align(maps, boxes, 7, **XYXY)
    first = tf_roi.roi_align(
        tf.transpose(maps, [0, 3, 1, 2]), boxes, 7, data_format="channels_first", **XYXY
    )
    np.testing.assert_array_equal(tf.transpose(first, [0, 2, 3, 1]), last)


@pytest.mark.parametrize("plan", plans.FORWARD)
def test_a_forward_plan_can_be_forced(plan):
    box, box_format = ([2, 2, 3, 3, 9], ROTATED) if plan == "lattice" else ([0, 0, 3, 3], XYXY)
    with plans.forced(LIBRARY, plan):
        tf_roi.roi_align(np.float32(helpers.ramp(4, 4)), [box], 2, **box_format)
    assert plans.last(LIBRARY) == plan


@pytest.mark.vector_loops
@pytest.mark.parametrize("dtype", numbers.DTYPES)
def test_plans_that_depend_on_the_size_of_the_call_give_the_same_bits(dtype):
    def gradient_bits(plan):
        with plans.forced(LIBRARY, plan):
            return helpers.run_case(case_of("random_0", dtype, 295))[-1][0].numpy().tobytes()

    assert gradient_bits("registers") == gradient_bits("mixer") == gradient_bits("streamed")


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((1, 9, 9, 3), ("axes", "axes")),
        ((1, 9, 9, 32), ("registers", "axes")),
        ((1, 9, 9, 300), ("columns", "mixer")),
        ((1, 128, 128, 304), ("columns", "streamed")),
    ],
)
def test_the_choice_and_its_reason(shape, expected):
    found = plans_of(lambda maps: tf_roi.roi_align(maps, [[0, 0, 5, 5]], 2, **XYXY), tf.ones(shape))
    names, reasons = zip(*(plan.split(": ") for plan in found), strict=True)
    assert names == expected
    assert all(reasons)
