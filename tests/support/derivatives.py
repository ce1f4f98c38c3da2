"""Checks of a function of one float64 tensor against finite differences.

They go along random directions. A wrong entry shows there as surely as in a whole Jacobian, which
would take two calls for each input and a backward pass for each result.
"""

import numpy as np
import pytest
import tensorflow as tf


def gradient_of(function):
    def gradient(point):
        with tf.GradientTape() as tape:
            tape.watch(point)
            loss = tf.reduce_sum(tf.sin(function(point)))
        return tf.convert_to_tensor(tape.gradient(loss, point))

    return gradient


def _normal(shape, seed=0):
    return tf.constant(np.random.default_rng(seed).standard_normal(shape))


def _slope(function, at, direction, step=1e-6):
    slope = (function(at + step * direction) - function(at - step * direction)) / (2 * step)
    assert np.abs(slope).max() > 0.01
    return slope


def assert_matches_finite_differences(function, at, step=1e-6, tolerance=1e-7):
    at = tf.convert_to_tensor(at)
    with tf.GradientTape() as tape:
        tape.watch(at)
        result = function(at)
    weights = _normal(result.shape, 2)
    gradient = tf.convert_to_tensor(tape.gradient(result, at, weights))
    assert gradient.shape == at.shape
    for direction in (_normal(at.shape, 0), _normal(at.shape, 1)):
        numeric = np.sum(weights * _slope(function, at, direction, step))
        np.testing.assert_allclose(np.sum(gradient * direction), numeric, atol=tolerance)


def _first_order(function, at):
    assert_matches_finite_differences(function, at)


def _second_order(function, at):
    assert_matches_finite_differences(gradient_of(function), at)


def _third_order(function, at):
    assert_matches_finite_differences(gradient_of(gradient_of(function)), at)


def _second_order_through_a_graph(function, at):
    _second_order(tf.function(function, autograph=False), at)


def _forward_mode(function, at):
    direction = _normal(at.shape)
    with tf.autodiff.ForwardAccumulator(at, direction) as accumulator:
        result = function(at)
    np.testing.assert_allclose(accumulator.jvp(result), _slope(function, at, direction), atol=1e-7)


def _forward_mode_through_a_graph(function, at):
    _forward_mode(tf.function(function, autograph=False), at)


def _hessian_vector_product(function, at):
    _forward_mode(gradient_of(function), at)


def _jacobian(function, at):
    with tf.GradientTape() as tape:
        tape.watch(at)
        result = function(at)
    direction = _normal(at.shape)
    along = np.tensordot(tape.jacobian(result, at), direction, at.shape.rank)
    np.testing.assert_allclose(along, _slope(function, at, direction), atol=1e-7)


def _sparse_upstream(function, at):
    _second_order(lambda point: tf.gather(function(point), [1]), at)


CHECKS = [
    _first_order,
    _second_order,
    _third_order,
    _second_order_through_a_graph,
    _forward_mode,
    _forward_mode_through_a_graph,
    _hessian_vector_product,
    _jacobian,
    _sparse_upstream,
]
JOINT_CHECKS = [_first_order, _second_order, _forward_mode, _hessian_vector_product]
# The last combines the two before it. Through a stock form it traces each of hundreds of ops.
each_joint_check = pytest.mark.parametrize(
    "check", [*JOINT_CHECKS[:-1], pytest.param(JOINT_CHECKS[-1], marks=pytest.mark.slow)]
)
