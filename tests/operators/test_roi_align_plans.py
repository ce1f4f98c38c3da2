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
