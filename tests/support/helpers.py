"""Runs cases through the public functions."""

import numpy as np
import pytest
import tensorflow as tf

compiled = tf.function(jit_compile=True, autograph=False)


def slow_if(is_slow, value, **more):
    """A test's parameter, which may be left to `make test-slow`."""
    return pytest.param(value, marks=pytest.mark.slow if is_slow else (), **more)


def ramp(height, width):
    return np.arange(height * width, dtype=np.float32).reshape(1, height, width, 1)


def tensor(values, dtype):
    return tf.constant(np.asarray(values).astype(tf.as_dtype(dtype).as_numpy_dtype))


def as_arrays(results, dtype):
    """Checks that the floats among the results are of `dtype`, and widens them to float64."""

    def as_array(result):
        if not result.dtype.is_floating:
            return result.numpy()
        assert result.dtype == dtype
        return result.numpy().astype(np.float64)

    return tf.nest.map_structure(as_array, results)


def _plain(function):
    return function


def run_case(case, wrap=_plain, source=0):
    """Returns the results, and the gradient of one argument. `wrap` can trace the whole."""

    def both_ways(arguments, *upstream):
        with tf.GradientTape() as tape:
            tape.watch(arguments[source] if upstream else [])
            results = tf.nest.flatten(case.call(*arguments))
        return [*results, *(tape.gradient(results[0], arguments[source], x) for x in upstream)]

    upstream = [] if case.upstream is None else [tensor(case.upstream, case.dtype)]
    return wrap(both_ways)(case.arguments(tensor), *upstream)


def conforms(case, wrap=_plain):
    case.check(*as_arrays(run_case(case, wrap), case.dtype))


def box_gradient_conforms(case, wrap=_plain):
    case.check_box_gradient(run_case(case, wrap, source=1)[-1].numpy())


def with_unknown_shapes(function):
    """Traces `function` without even the ranks of its inputs."""

    def call(*inputs):
        specs = tf.nest.map_structure(lambda value: tf.TensorSpec(None, value.dtype), inputs)
        return tf.function(function, input_signature=specs, autograph=False)(*inputs)

    return call
