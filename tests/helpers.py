"""Runs cases through the public functions, and code in new processes."""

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
        return tf_roi.roi_align(maps[0], boxes, case.output_size, spatial_scale=scale, **shared)
    return tf_roi.multilevel_roi_align(
        maps,
        boxes,
        case.output_size,
        strides=case.strides,
        canonical_size=case.canonical_size,
        **shared,
    )


def run_region_case(case, wrap=lambda function: function):
    """Returns the crops and the maps' gradients. `wrap` can make a tf.function of the whole."""

    def both_ways(maps, boxes, indices, crops_gradient):
        with tf.GradientTape() as tape:
            tape.watch(maps)
            crops = crop(case, maps, boxes, indices)
        return crops, tape.gradient(crops, maps, crops_gradient)

    crops, gradients = wrap(both_ways)(
        [tensor(case.in_layout(level), case.dtype) for level in case.maps],
        *tf.nest.map_structure(tf.constant, case.box_arguments()),
        tensor(case.as_crops(case.crops_gradient), case.dtype),
    )
    assert {result.dtype.name for result in [crops, *gradients]} == {case.dtype}
    return to_float64(crops), [to_float64(gradient) for gradient in gradients]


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
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout if succeeds else done.stderr
