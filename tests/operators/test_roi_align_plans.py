"""Each of the CPU's plans for RoIAlign's means, and the choice among them."""

import dataclasses
import functools

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from harness import plans
from tests.cases import numbers, roi_align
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
        can_run = plan in (("registers", "mixer") if "rotated" in name else plans.BACKWARD)
        assert (plans.last(LIBRARY) == plan) == can_run


@pytest.mark.parametrize("plan", plans.FORWARD)
def test_a_forward_plan_can_be_forced(plan):
    with plans.forced(LIBRARY, plan):
        tf_roi.roi_align(helpers.ramp(4, 4), [[0, 0, 3, 3]], 2, **XYXY)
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
