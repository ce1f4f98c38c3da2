"""Runs cases through the public functions, and code in new processes."""

import functools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import tensorflow as tf

import tf_roi

ROOT = Path(__file__).resolve().parent.parent


def ramp(height, width):
    return np.arange(height * width, dtype=np.float32).reshape(1, height, width, 1)


def tensor(values, dtype):
    return tf.constant(np.asarray(values).astype(tf.as_dtype(dtype).as_numpy_dtype))


def to_float64(values):
    return values.numpy().astype(np.float64)


def crop(case, maps, boxes, indices):
    """Calls the function that a RegionCase is for."""
    layout = "channels_first" if case.channels_first else "channels_last"
    shared = {"box_format": case.box_format, "data_format": layout, **case.settings, **indices}
    if len(maps) == 1:
        scale = 1 / case.strides[0]
        function = getattr(tf_roi, case.operator)
        return function(maps[0], boxes, case.output_size, spatial_scale=scale, **shared)
    return tf_roi.multilevel_roi_align(
        maps,
        boxes,
        case.output_size,
        strides=case.strides,
        canonical_size=case.canonical_size,
        **shared,
    )


def region_inputs(case):
    """The maps, the boxes, the index arguments by name, and the crops' gradient."""
    return (
        [tensor(case.in_layout(level), case.dtype) for level in case.maps],
        *tf.nest.map_structure(tf.constant, case.box_arguments()),
        tensor(case.as_crops(case.crops_gradient), case.dtype),
    )


def run_region_case(case, wrap=lambda function: function):
    """Returns the crops and the maps' gradients. `wrap` can make a tf.function of the whole."""

    def both_ways(maps, boxes, indices, crops_gradient):
        with tf.GradientTape() as tape:
            tape.watch(maps)
            crops = crop(case, maps, boxes, indices)
        return crops, tape.gradient(crops, maps, crops_gradient)

    crops, gradients = wrap(both_ways)(*region_inputs(case))
    assert {result.dtype.name for result in [crops, *gradients]} == {case.dtype}
    return to_float64(crops), [to_float64(gradient) for gradient in gradients]


def box_gradient(case, wrap=lambda function: function):
    def gradient(maps, boxes, indices, crops_gradient):
        with tf.GradientTape() as tape:
            tape.watch(boxes)
            crops = crop(case, maps, boxes, indices)
        return tape.gradient(crops, boxes, crops_gradient)

    return wrap(gradient)(*region_inputs(case)).numpy()


def pool(case, maps):
    storage = {"index_dtype": case.index_type, "data_format": case.data_format}
    return tf_roi.max_pool_with_mask(maps, **storage, **case.settings)


def unpool(case, values, indices):
    return tf_roi.max_unpool(values, indices, case.output_size, data_format=case.data_format)


def run_pool_case(case, wrap=lambda function: function):
    """Returns the values, the indices and the maps' gradient."""

    def both_ways(maps, upstream):
        with tf.GradientTape() as tape:
            tape.watch(maps)
            values, indices = pool(case, maps)
        return values, indices, tape.gradient(values, maps, upstream)

    values, indices, gradient = wrap(both_ways)(
        tensor(case.maps, case.dtype), tensor(case.upstream, case.dtype)
    )
    assert values.dtype == gradient.dtype == case.dtype
    return to_float64(values), indices.numpy(), to_float64(gradient)


def run_unpool_case(case, wrap=lambda function: function):
    """Returns the maps and the values' gradient."""

    def both_ways(values, indices, upstream):
        with tf.GradientTape() as tape:
            tape.watch(values)
            maps = unpool(case, values, indices)
        return maps, tape.gradient(maps, values, upstream)

    results = wrap(both_ways)(
        tensor(case.values, case.dtype),
        tf.constant(case.indices),
        tensor(case.upstream, case.dtype),
    )
    assert {result.dtype.name for result in results} == {case.dtype}
    return [to_float64(result) for result in results]


def code(case, rows, anchors, variance=None):
    """Calls the function that a CoderCase is for."""
    return getattr(tf_roi, case.operator)(rows, anchors, variance=variance, **case.settings)


def run_coder_case(case, wrap=lambda function: function):
    return [wrap(lambda *inputs: code(case, *inputs))(*map(tf.constant, case.inputs)).numpy()]


def forward_of(case):
    """Returns the forward pass of a case of any operator, and its inputs."""
    if case.operator in ("roi_align", "roi_pool"):
        return functools.partial(crop, case), list(region_inputs(case)[:3])
    if case.operator == "max_pool":
        return functools.partial(pool, case), [tensor(case.maps, case.dtype)]
    if case.operator == "max_unpool":
        return functools.partial(unpool, case), [
            tensor(case.values, case.dtype),
            tf.constant(case.indices),
        ]
    return functools.partial(code, case), list(map(tf.constant, case.inputs))


def conforms(case, wrap=lambda function: function):
    """Checks a case of any operator."""
    case.check(*run_case(case, wrap))


def run_case(case, wrap=lambda function: function):
    return {
        "roi_align": run_region_case,
        "roi_pool": run_region_case,
        "max_pool": run_pool_case,
        "max_unpool": run_unpool_case,
        "encode_boxes": run_coder_case,
        "decode_boxes": run_coder_case,
    }[case.operator](case, wrap)


def with_unknown_shapes(function):
    """Traces `function` without even the ranks of its inputs."""

    def call(*inputs):
        specs = tf.nest.map_structure(lambda value: tf.TensorSpec(None, value.dtype), inputs)
        return tf.function(function, input_signature=specs, autograph=False)(*inputs)

    return call


def run_python(code, *arguments, succeeds=True, **environment):
    """Returns what the new process printed; its errors if it was meant to fail."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        env=os.environ | environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout if succeeds else done.stderr
