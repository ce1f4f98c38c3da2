"""Grid sampling, deformable attention and deformable convolution."""

import dataclasses

import numpy as np

from harness.raw_ops.sampling import raw_ops
from tests.cases import sampling
from tests.draws import sampling as draws
from tests.draws import training
from tests.records._record import MEMORY, SHAPE, Record, checks_of, refusals
from tests.reference.sampling import grid_sample
from tests.support.lazy import keras, tf, tf_roi


def _large_cases():
    pyramid = [(30, 40), (15, 20)]
    return [
        sampling.scattered((1, 60, 50, 20), (90, 70), padding_mode="border"),
        sampling.scattered((2, 40, 50, 70), (3000,), channels_first=True, dtype="bfloat16"),
        sampling.scattered((3, 40, 50, 3), (2001,)),
        sampling.scattered((1, 41, 50, 1), (50_001,)),
        sampling.scattered((1, 5, 50, 2), (50_001,)),
        sampling.attention(1, 1500, 3, 16, pyramid, [4, 3]),
    ]


def _run(case, device, misaligned=False):
    def upload(array, dtype):
        return device.upload(array, dtype, misaligned)

    values, (points, *weights) = case.arguments(upload)
    upstream = upload(case.upstream, case.dtype)
    ops = raw_ops(values, points, upstream, case.attributes, *weights, map_sizes=case.map_sizes)
    for op in ops:
        op()
    return [array.download() for op in ops for array in op.outputs]


def _conforms(case, device, misaligned=False):
    sums, of_values, *others = _run(case, device, misaligned)
    case.check(sums, of_values)
    case.check_positions(*others)


def _only_what_meets_nan_is_nan(device):
    """Pixel 0 is infinite. The points lie outside, at NaN, and on the other pixels."""
    case = sampling.scattered((1, 1, 4, 1), (4,), units="pixels")
    case.features[0, 0, :, 0] = [np.inf, 1, 2, 4]
    case.grid[0] = [[-1.5, 0], [np.nan, 0], [2.5, 0], [1, 0]]
    sums, of_values, _ = _run(case, device)
    np.testing.assert_array_equal(sums.ravel(), [0, np.nan, 3, 1])
    _, _, third, fourth = case.upstream.ravel()
    np.testing.assert_array_equal(of_values.ravel(), [0, fourth, third / 2, third / 2])


def _bad_order_changes_no_bit(device):
    """On a GPU, the taps of a pixel are listed in any order."""
    for dtype in ("float32", "float64"):
        rng = np.random.default_rng(0)
        grid, upstream = rng.uniform(-1, 1, (1, 300, 2)), rng.standard_normal((1, 300, 4))
        upstream *= np.exp(rng.uniform(-9, 9, upstream.shape)) * [1e-25, 1, 1e25, 1]
        upstream[0, :2, 3], grid[0, :2] = np.inf, [[-0.9, -0.9], [0.9, 0.9]]
        case = sampling.GridCase(np.zeros((1, 2, 3, 4)), grid, {"mode": "bilinear"}, dtype=dtype)
        found = []
        for order in (np.arange(300), rng.permutation(300)):
            tensors = (
                device.upload(x, dtype) for x in (case.features, grid[:, order], upstream[:, order])
            )
            op = raw_ops(*tensors, case.attributes)[1]
            op()
            found.append(op.outputs[0].download())
        np.testing.assert_array_equal(*found)
        exact = dataclasses.replace(case, grid=np.float64(grid.astype(dtype)))
        wanted = grid_sample(
            case.features[..., :3], exact.grid, upstream[..., :3], mode="bilinear"
        )[1]
        errors = np.abs(found[0][..., :3] - wanted) / np.abs(wanted).max((0, 1, 2))
        assert errors.max() < 30 * np.finfo(dtype).eps
        assert np.isinf(found[0][0, ..., 3]).tolist() == [
            [True, False, False],
            [False, False, True],
        ]


def _backend_checks():
    return checks_of(_conforms, sampling.cases()) | {
        "misaligned": lambda device: _conforms(sampling.cases()["random_0"], device, True),
        "not_finite": _only_what_meets_nan_is_nan,
        "bad_order": _bad_order_changes_no_bit,
    }


def _attend_with_unknown_sizes(values, map_sizes):
    def attend(values, map_sizes):
        rows = [1, 1, 1, 2, 1]
        return tf_roi.deformable_attention(
            values, tf.ones([*rows, 2]), tf.ones(rows), map_sizes=map_sizes
        )

    specs = [tf.TensorSpec(None), tf.TensorSpec([2, 2], tf.int32)]
    return tf.function(attend, specs)(values, map_sizes)


def _convolve_with_unknown_sizes(inputs, offsets, kernel):
    specs = [tf.TensorSpec(None)] * 3
    return tf.function(lambda *x: tf_roi.deform_conv2d(*x), specs)(inputs, offsets, kernel)


def _probes():
    def ones(*shape):
        return np.ones(shape, "f")

    good = {"features": ones(2, 4, 5, 3), "grid": ones(2, 7, 2)}
    volume = {"features": ones(2, 2, 4, 5, 3), "grid": ones(2, 7, 3)}
    rows = [
        ("shape", {"grid": ones(2, 7, 3)}, SHAPE, r"grid has shape \[2, 7, 3\].*\(x, y\)"),
        ("shape", {"grid": ones(3, 7, 2)}, SHAPE, "batch size of features is 2"),
        ("shape", {"grid": ones(2)}, SHAPE, r"grid has shape \[2\]"),
        ("shape", {"features": ones(2, 4, 5)}, SHAPE, "features.*rank 4, or 5"),
        ("type", {"features": np.ones((2, 4, 5, 3), int)}, "TypeError", "features has type"),
        ("setting", {"mode": "linear"}, SHAPE, "mode.*bilinear, nearest, bicubic"),
        ("setting", {"padding_mode": "wrap"}, SHAPE, "padding_mode"),
        ("setting", {"units": "metres"}, SHAPE, "units"),
        ("setting", volume | {"mode": "bicubic"}, SHAPE, "bicubic.*volumes"),
        ("limit", {"features": ones(2, 1, 2**24 + 1, 0)}, SHAPE, "a side may be at most 16777216"),
        ("too_large", {"features": ones(2, 0, 1, 2**40)}, MEMORY, "1099511627776"),
    ]
    yield from refusals("grid_sample", tf_roi.grid_sample, good, rows)

    good = {"values": ones(2, 7, 3, 4), "points": ones(2, 5, 3, 2, 4, 2)}
    good |= {"weights": ones(2, 5, 3, 2, 4), "map_sizes": [(2, 3), (1, 1)]}
    flat = {"points": ones(2, 5, 3, 8, 2), "weights": ones(2, 5, 3, 8)}
    rows = [
        ("shape", {"map_sizes": [(2, 3), (1, 2)]}, SHAPE, "adds up to 8 pixels.*has 7"),
        ("shape", {"map_sizes": [(7, 1)]}, SHAPE, r"points.*\[B, Q, M, 1, P, 2\]"),
        ("shape", {"map_sizes": (7, 1)}, SHAPE, r"map_sizes.*\(H, W\) for each level"),
        ("shape", {"map_sizes": tf.ones([2, 3], tf.int32)}, SHAPE, r"map_sizes.*\[L, 2\]"),
        ("shape", {"values": ones(2, 7, 12)}, SHAPE, r"values.*\[B, S, M, D\]"),
        ("shape", {"values": ones(2, 7, 2, 6)}, SHAPE, "heads must agree"),
        ("shape", {"weights": ones(2, 5, 3, 8)}, SHAPE, "one weight for each"),
        ("shape", flat, SHAPE, "or have points_per_level"),
        ("shape", flat | {"points_per_level": (3, 4)}, SHAPE, r"\[B, Q, M, 7, 2\]"),
        ("setting", flat | {"points_per_level": (8,)}, SHAPE, "points_per_level has 1 levels"),
        ("setting", flat | {"points_per_level": 4}, SHAPE, "a number for each level"),
        ("setting", {"mode": "nearest"}, SHAPE, "mode.*bilinear, discrete"),
        ("setting", {"map_sizes": [(-2, -3), (1, 1)]}, SHAPE, r"map_sizes\[0\]"),
        ("limit", {"map_sizes": [(2**16, 2**16), (1, 1)]}, SHAPE, "at most 2147483647 pixels"),
    ]
    yield from refusals("deformable_attention", tf_roi.deformable_attention, good, rows)
    good = {"values": ones(1, 7, 1, 1), "map_sizes": [[2, 3], [1, 1]]}
    rows = [("shape", {"values": ones(1, 8, 1, 1)}, "InvalidArgumentError", "adds up to 7 pixels")]
    yield from refusals("in a graph", _attend_with_unknown_sizes, good, rows)

    good = {"inputs": ones(1, 4, 5, 6), "offsets": ones(1, 2, 3, 18), "kernel": ones(3, 3, 6, 2)}
    rows = [
        ("shape", {"offsets": ones(1, 3, 2, 18)}, "InvalidArgumentError", "width of the result")
    ]
    yield from refusals("in a graph", _convolve_with_unknown_sizes, good, rows)
    rows = [
        ("shape", {"offsets": ones(1, 4, 5, 18)}, SHAPE, r"width of the result.*\(1, 4, 5, 18\)"),
        ("shape", {"offsets": ones(1, 2, 3, 27)}, SHAPE, r"2 \* h \* w channels"),
        ("shape", {"offsets": ones(1, 2, 3, 72)}, SHAPE, "groups that divide"),
        ("shape", {"mask": ones(1, 2, 3, 18)}, SHAPE, "one factor for each pair"),
        ("shape", {"kernel": ones(3, 3, 4, 2)}, SHAPE, "divide the inputs' into groups"),
        ("shape", {"kernel": ones(3, 3, 2, 2)}, SHAPE, "and those the filters"),
        ("shape", {"kernel": ones(3, 3, 0, 2)}, SHAPE, "must not be empty"),
        ("shape", {"kernel": ones(9, 6, 2)}, SHAPE, "kernel has shape.*rank 4"),
        ("shape", {"dilation_rate": 2}, SHAPE, "hold one window"),
        ("setting", {"padding": "full"}, SHAPE, "padding"),
        ("setting", {"strides": 0}, SHAPE, "strides is 0"),
    ]
    yield from refusals("deform_conv2d", tf_roi.deform_conv2d, good, rows)


def _corners(boxes):
    """[B, N, 2, 1, 2]"""
    return keras.ops.stack([boxes[..., :2], boxes[..., 2:]], 2)[:, :, :, None]


def _program(maps, boxes):
    """Without a convolution, whose matrix product needs a library that the driver double lacks."""
    images, height, width, _ = tf.unstack(tf.shape(maps))
    values, points = tf.reshape(maps, [images, -1, 1, 4]), _corners(boxes)[:, :, None, :, 0] / 12
    attended = tf_roi.deformable_attention(
        values, points, boxes[:, :, None, :2] / 9, map_sizes=[(height, width)], points_per_level=[2]
    )
    return tf_roi.grid_sample(maps, _corners(boxes), units="pixels") + attended[:, :, None, None]


def _shaken(layer, *inputs):
    """Calls a layer whose first weights are zeros, and gives it others."""
    results, rng = layer(*inputs), np.random.default_rng(0)
    layer.set_weights([x + rng.normal(0, 0.2, x.shape) for x in layer.get_weights()])
    return results


def _grid(maps, boxes):
    return tf_roi.layers.GridSample(units="pixels", padding_mode="border")(maps, _corners(boxes))


def _attention(maps, boxes):
    layer = tf_roi.layers.DeformableAttention(num_heads=2, num_levels=2, points_per_level=(2, 1))
    return _shaken(layer, boxes / 4, [maps, maps[:, ::2, ::2]], boxes / 10)


def _convolution(maps, boxes):
    return _shaken(tf_roi.layers.DeformConv2D(4, 2, strides=2, padding="same"), maps) / 4


def _model(maps, boxes):
    attended = _attention(maps, boxes)[:, :, None, None]
    return (_grid(maps, boxes) + attended + _convolution(maps, boxes)[:, None, :2, :2]) / 4


RECORDS = [
    Record(
        name="sample",
        families=["sampling"],
        ops=["Sample", "SampleGrad", "SamplePointGrad"],
        cases=sampling.cases,
        kernel_edges=["no_points", "no_channels", "no_queries", "many_levels"],
        stock_edges=["no_points", "empty_map", "far_bicubic_reflection"],
        large_cases=_large_cases,
        backend_checks=_backend_checks,
        probes=_probes,
        program=_program,
        model=_model,
        exports=lambda: {
            use.__name__[1:]: (use, {"GridSample"}) for use in (_grid, _attention, _convolution)
        },
        draws={
            "grid": draws.grid_sample,
            "attention": draws.deformable_attention,
            "convolution": draws.deform_conv2d,
        },
        memory=training.sampling,
    )
]
