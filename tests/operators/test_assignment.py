"""linear_assignment against SciPy and brute force."""

import math

import numpy as np
import pytest
import tensorflow as tf
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csgraph, csr_array

import tf_roi
from tests.cases.assignment import COST_KINDS, draw_costs
from tests.reference import assignment
from tests.support.helpers import compiled


def chosen_costs(costs, **arguments):
    """For each problem. It also checks that both results tell of the same pairs."""
    found = []
    results = map(np.asarray, tf_roi.linear_assignment(costs, **arguments))
    for own, columns, rows in zip(costs, *results, strict=True):
        paired = np.flatnonzero(columns >= 0)
        assert rows[columns[paired]].tolist() == paired.tolist()
        assert (rows >= 0).sum() == len(paired)
        found.append(np.float64(own[paired, columns[paired]]))
    return found


def total(costs):
    return math.fsum(costs)


@pytest.mark.vector_loops
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(40, 7, 7), (6, 30, 90), (6, 300, 41), (1, 260, 260)])
@pytest.mark.parametrize("kind", ["tied", "products", "normal", "badly_scaled", "forbidden"])
def test_total_is_scipy_s(kind, shape, dtype, device):
    rng = np.random.default_rng(0)
    normal = rng.standard_normal(shape)
    has_room = (rng.random(shape) < 0.3) | np.eye(*shape[1:], dtype=bool)
    own_kinds = {
        "normal": normal,
        "badly_scaled": np.where(rng.random(shape) < 3 / shape[1], np.abs(normal) * 1e-3, 1e9),
        "forbidden": np.where(has_room, normal, np.inf),
    }
    costs = dtype(own_kinds[kind] if kind in own_kinds else draw_costs(rng, kind, shape))
    for own, found in zip(costs, chosen_costs(costs), strict=True):
        expected = np.float64(own[linear_sum_assignment(own)])
        assert len(found) == len(expected)
        # Beside 1e9, either solver's float64 has steps of 1e-7.
        assert abs(total([*found, *-expected])) <= 1e-15 * len(found) * np.abs(found).max()


@pytest.mark.parametrize("shape", [(4, 4), (3, 5), (5, 3), (1, 4)])
@pytest.mark.parametrize("kind", COST_KINDS[:5])
def test_brute_force(kind, shape, device):
    costs = np.float32(draw_costs(np.random.default_rng(1), kind, (30, *shape)))
    choices = [list(assignment.every_choice(own)) for own in costs]
    for sign, maximize in [(1, False), (-1, True)]:
        for own, found in zip(choices, chosen_costs(costs, maximize=maximize), strict=True):
            assert (-len(found), sign * total(found)) == min(
                (-len(x), sign * total(x)) for x in own
            )
        limited = chosen_costs(costs, maximize=maximize, max_cost=0.25)
        for own, found in zip(choices, limited, strict=True):
            assert sign * total(found - 0.25) == min(sign * total(x - 0.25) for x in own)


@pytest.mark.parametrize("shape", [(60, 60), (50, 80), (80, 50)])
def test_as_many_pairs_as_can_be_and_then_the_cheapest(shape):
    costs = draw_costs(np.random.default_rng(0), "sparse", (20, *shape))
    for own, found in zip(costs, chosen_costs(costs), strict=True):
        most = (csgraph.maximum_bipartite_matching(csr_array(np.isfinite(own))) >= 0).sum()
        assert len(found) == most < min(shape)
        expected = own[linear_sum_assignment(np.where(np.isfinite(own), own, 1000))]
        assert total(found) == total(expected[np.isfinite(expected)])


def test_max_cost_on_larger_problems():
    costs = draw_costs(np.random.default_rng(0), "random", (10, 70, 60)) + 0.0625
    gains = np.minimum(costs - 1 / 64, 0)
    for own, found in zip(gains, chosen_costs(costs, max_cost=1 / 64), strict=True):
        assert 0 < len(found) < 60
        assert total(found - 1 / 64) == total(own[linear_sum_assignment(own)])


@pytest.mark.parametrize("shape", [(40, 40), (3, 40), (40, 3)])
@pytest.mark.parametrize("max_cost", [None, 0.3])
def test_a_constant_matrix_gives_the_identity(shape, max_cost, device):
    """0.3 in float32 is above 0.3, but max_cost is rounded alike."""
    columns = tf_roi.linear_assignment(np.full(shape, 0.3, "f"), max_cost=max_cost).columns
    assert columns.numpy().tolist() == [i if i < shape[1] else -1 for i in range(shape[0])]


@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16, tf.uint8, tf.int32])
def test_other_types(dtype):
    costs = tf.cast([[4, 1], [2, 0], [3, 9]], dtype)
    assert tf_roi.linear_assignment(costs).rows.numpy().tolist() == [1, 0]


def test_large_integers_keep_their_digits():
    costs = 2**40 + np.array([[1, 0], [0, 1]])
    assert tf_roi.linear_assignment(costs).rows.numpy().tolist() == [1, 0]


def test_counts_broadcast():
    found = tf_roi.linear_assignment(np.ones((2, 3, 4, 4)), row_counts=[1, 2, 4], column_counts=3)
    assert np.sum(found.rows >= 0, -1).tolist() == [[1, 2, 3]] * 2


@pytest.mark.parametrize("keeps", [0, 3, 9])
def test_rows_that_depend_on_data_under_xla(keeps):
    def solve(costs, keep):
        return tf_roi.linear_assignment(tf.boolean_mask(costs, keep, axis=1))

    costs = np.float32(draw_costs(np.random.default_rng(0), "tied", (50, 9, 5)))
    inputs = tf.constant(costs), tf.range(9) < keeps
    for found, expected in zip(compiled(solve)(*inputs), solve(*inputs), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)


def test_a_count_past_the_rows_that_depend_on_data(cpu):
    def solve(costs, keep):
        return tf_roi.linear_assignment(tf.boolean_mask(costs, keep), row_counts=3)

    with pytest.raises(tf.errors.InvalidArgumentError, match=r"row_counts.* is 3.*0 to 2"):
        compiled(solve)(tf.ones([4, 4]), tf.range(4) < 2)
