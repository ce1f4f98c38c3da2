"""On calls that the records draw, every route gives the kernels' results and gradients, or refuses
for a reason that the docs list. Each run draws the same calls, unless TF_ROI_SEED is set."""

import dataclasses
import itertools
import os
import zlib

import numpy as np
import pytest
import tensorflow as tf

from tests import records
from tests.draws import Draw
from tests.support import limits, processes, routes

DRAWS = records.gather(lambda record: record.draws)
EXAMPLES = int(os.environ.get("TF_ROI_EXAMPLES", "20"))
each_length = pytest.mark.parametrize("count", [1, pytest.param(EXAMPLES, marks=pytest.mark.slow)])


def calls(name, purpose):
    start = [zlib.crc32(f"{name} {purpose}".encode()), int(os.environ.get("TF_ROI_SEED", "0"))]
    return (DRAWS[name](Draw([*start, number])) for number in range(300 * EXAMPLES))


def results_of(call):
    """None for data that the kernels refuse."""
    try:
        return [x.numpy() for x in call(*call.arrays.values())]
    except tf.errors.InvalidArgumentError:
        return None


def weights_for(results):
    rng = np.random.default_rng(0)
    return [rng.integers(1, 9, x.shape) / 8 * (x.dtype.kind == "f") for x in results]


def with_gradients(call, weights):
    """A function that also gives the gradient of each source."""

    def both_ways(*arrays):
        tensors = dict(zip(call.arrays, map(tf.convert_to_tensor, arrays), strict=True))
        sources = [tensors[name] for name in call.sources]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            results = call(*tensors.values())
            pairs = [(x, y) for x, y in zip(results, weights, strict=True) if x.dtype.is_floating]
            losses = [tf.reduce_sum(x * tf.constant(y, x.dtype)) for x, y in pairs]
        found = tape.gradient(losses, sources, unconnected_gradients="zero")
        return results + list(map(tf.convert_to_tensor, found))

    return both_ways


def check(route, call, folder, met):
    """Returns whether it compared any numbers. `met` has the limits that need no second try."""
    arrays, results = list(call.arrays.values()), results_of(call)
    own_limits = limits.of(route, call, results or [])
    if any(limit.message is None or limit in met for limit in own_limits):
        return False
    try:
        if results is None:
            routes.assert_shows_bad_data(route, folder, call, arrays)
        elif route in routes.WITH_GRADIENTS and call.sources and routes.are_finite(results):
            function = with_gradients(call, weights_for(results))
            assert routes.are_finite(routes.assert_agrees(route, folder, function, arrays))
        else:
            routes.assert_agrees(route, folder, call, arrays)
    except ValueError as error:
        if not any(limit.message in str(error) for limit in own_limits):
            raise
        met.extend(limit for limit in own_limits if limit.message in str(error))
        return False
    return results is not None and all(x.size for x in [*arrays, *results])


def run(name, count, check_one, purpose):
    """Until `count` calls have compared something."""
    for number, call in enumerate(calls(name, purpose)):
        try:
            count -= check_one(call)
        except BaseException as error:
            raise AssertionError(f"call {number} failed: {call}") from error
        if count == 0:
            return
    pytest.fail("too few calls could be compared")


def _meetings():
    for route, name in itertools.product(routes.ALL, DRAWS):
        if not (route is routes.open_vino and "wide_integers" in DRAWS[name](Draw(0)).traits):
            yield route, name


@each_length
@pytest.mark.parametrize(("route", "name"), list(_meetings()))
def test_route(route, name, count, tmp_path):
    met, is_quick = [], count == 1  # A refusal takes as long as an export.
    if route is routes.eager_stock:  # It traces nothing.
        count *= 4 if is_quick else 10
    run(name, count, lambda x: check(route, x, tmp_path, met if is_quick else []), route.__name__)


def _can_step(call):
    """Crops of bytes are float32, which is too coarse."""
    return bool(call.sources) and all(x.dtype.itemsize > 1 for x in call.arrays.values())


def check_slopes(call):
    """Along one direction, for the results whose slopes before and after the point are equal."""
    arrays = {k: np.float64(x) if x.dtype.kind == "f" else x for k, x in call.arrays.items()}
    call, step = dataclasses.replace(call, arrays=arrays), 1e-6
    if not _can_step(call):
        return False
    rng = np.random.default_rng(0)
    directions = {name: rng.standard_normal(arrays[name].shape) for name in call.sources}
    here, *around = (
        results_of(
            dataclasses.replace(
                call, arrays=arrays | {k: arrays[k] + size * x for k, x in directions.items()}
            )
        )
        for size in (0, -step, step, step / 2)
    )
    if "held_factor" in call.traits or None in around:
        return False
    if not all(map(routes.are_finite, [here, *around])):
        return False
    weights, numeric = weights_for(here), 0
    for weight, at, *near in zip(weights, here, *around, strict=True):
        left, right, half = (
            (np.float64(x) - at) / (step * k) for x, k in zip(near, (-1, 1, 0.5), strict=True)
        )
        if at.dtype.kind != "f" and (left.any() or right.any()):
            return False  # The step broke a tie.
        # A jump can have the same slope on both sides, but not at two distances.
        weight *= np.isclose(left, right, 1e-5, 1e-5) & np.isclose(half, right, 1e-5, 1e-5)
        # Two kinks can nearly cancel. On a smooth curve, the slopes lie on a line.
        weight *= np.isclose(left, 4 * half - 3 * right, 1e-6, 1e-6)
        numeric += np.sum(weight * (left + right) / 2)
    gradients = with_gradients(call, weights)(*arrays.values())[len(here) :]
    analytic = sum(np.sum(x * y) for x, y in zip(gradients, directions.values(), strict=True))
    np.testing.assert_allclose(analytic, numeric, 1e-4, 1e-4)
    return numeric != 0


@each_length
@pytest.mark.parametrize(
    "name", [x for x in DRAWS if any(map(_can_step, itertools.islice(calls(x, ""), 20)))]
)
def test_gradient_matches_finite_differences(name, count):
    run(name, 15 if count == 1 else 30 * count, check_slopes, "differences")


def test_the_docs_list_every_limit():
    page = " ".join((processes.ROOT / "docs" / "export.md").read_text().split())
    assert [x for x in limits.ALL if x.words not in page or (x.message or "") not in page] == []
    assert routes.OPENVINO_S_FAULT in page
