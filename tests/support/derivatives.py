"""Checks of a function of one float64 tensor against finite differences."""

import numpy as np
import tensorflow as tf


def gradient_of(function):
    def gradient(point):
        with tf.GradientTape() as tape:
            tape.watch(point)
            loss = tf.reduce_sum(tf.sin(function(point)))
        return tf.convert_to_tensor(tape.gradient(loss, point))

    return gradient


def assert_matches_finite_differences(function, at):
    (analytic,), (numeric,) = tf.test.compute_gradient(function, [at], delta=1e-6)
    assert np.abs(numeric).max() > 0.01
    np.testing.assert_allclose(analytic, numeric, atol=1e-7)


def _first_order(function, at):
    assert_matches_finite_differences(function, at)


def _second_order(function, at):
    assert_matches_finite_differences(gradient_of(function), at)


def _third_order(function, at):
    assert_matches_finite_differences(gradient_of(gradient_of(function)), at)


def _second_order_through_a_graph(function, at):
    _second_order(tf.function(function, autograph=False), at)


def _forward_mode(function, at):
    direction = tf.constant(np.random.default_rng(0).standard_normal(at.shape))
    with tf.autodiff.ForwardAccumulator(at, direction) as accumulator:
        result = function(at)
    numeric = (function(at + 1e-6 * direction) - function(at - 1e-6 * direction)) / 2e-6
    np.testing.assert_allclose(accumulator.jvp(result), numeric, atol=1e-7)


def _forward_mode_through_a_graph(function, at):
    _forward_mode(tf.function(function, autograph=False), at)


def _hessian_vector_product(function, at):
    _forward_mode(gradient_of(function), at)


def _jacobian(function, at):
    with tf.GradientTape() as tape:
        tape.watch(at)
        result = function(at)
    _, (numeric,) = tf.test.compute_gradient(function, [at], delta=1e-6)
    np.testing.assert_allclose(
        np.reshape(tape.jacobian(result, at), numeric.shape), numeric, atol=1e-7
    )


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
