import functools

import numpy as np

from harness.raw_ops.max_pool import pool_ops, unpool_ops
from tests.cases import max_pool
from tests.cases.max_pool import PoolCase, UnpoolCase
from tests.draws import pooling, training
from tests.records._record import (
    DATA,
    MEMORY,
    SHAPE,
    XYXY,
    Record,
    as_volumes,
    checks_of,
    refusals,
)
from tests.support.lazy import keras, tf, tf_roi


def _run(sequence):
    for op in sequence:
        op()
    return [array.download() for op in sequence for array in op.outputs]


def _pool_conforms(case, device, misaligned=False):
    maps, upstream = (device.upload(x, case.dtype, misaligned) for x in (case.maps, case.upstream))
    values, indices, gradient, selected = _run(pool_ops(maps, upstream, **case.settings))
    case.check(values.astype(np.float64), indices, gradient.astype(np.float64))
    np.testing.assert_array_equal(selected, case.values)


def _pool_checks():
    found = checks_of(_pool_conforms, max_pool.pool_cases())
    return found | {"misaligned": functools.partial(found["dropped_window"], misaligned=True)}


def _unpool_conforms(case, device, spoil=False):
    indices = case.indices
    if spoil:
        pixels = np.prod(case.output_size)
        bad = np.resize([-2, pixels, 2**32, -(2**40)], indices.shape)
        indices = np.where(indices < 0, bad, indices)
    values, upstream = (device.upload(x, case.dtype) for x in (case.values, case.upstream))
    ops = unpool_ops(values, device.upload(indices), upstream, case.output_size, case.data_format)
    case.check(*(array.astype(np.float64) for array in _run(ops)))


def _unpool_checks():
    found = checks_of(_unpool_conforms, max_pool.unpool_cases())
    return found | {"bad_indices": functools.partial(found["all_skipped"], spoil=True)}


def _large_pool():
    maps = np.random.default_rng(0).standard_normal((2, 60, 70, 172))
    return [
        PoolCase(maps, (3, 3), (1, 2), (1, 1)),
        PoolCase(maps.reshape(2, 6, 10, 70, 172), (3, 2, 2), (2, 2, 2), "same"),
    ]


def _large_unpool():
    """Scattered, then as from a pool, and then with a few that leave their thread's band."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:50, :60][..., None] * 2 + rng.integers(0, 2, (2, 50, 60, 48))
    near = np.where(rng.random(y.shape) < 0.1, -1, y * 120 + x)[None]
    strays = near.copy()
    strays[0, [1, 48], 7] = near[0, [30, 4], 9]
    return [
        UnpoolCase(rng.integers(0, 40_000, (2, 40, 40, 43)), (200, 200)),
        *(UnpoolCase(indices, (100, 120)) for indices in (near, strays)),
    ]


_MAPS = np.ones((2, 4, 6, 3), np.float32)
_BAD_LAYOUT = ("setting", {"data_format": "NHWC"}, SHAPE, "data_format is 'NHWC'")


def _pool_probes():
    rows = [
        ("shape", {"inputs": _MAPS[0, 0]}, SHAPE, "rank 4"),
        ("shape", {"pool_size": (2, 2, 2)}, SHAPE, "rank 5"),
        ("setting", {"pool_size": 0}, SHAPE, "pool_size is 0"),
        ("setting", {"strides": 0}, SHAPE, "strides is 0"),
        ("setting", {"padding": "full"}, SHAPE, "padding is 'full'"),
        _BAD_LAYOUT,
        ("over_the_cap", {"pool_size": 30_000, "strides": 1, "padding": 29_999}, MEMORY, "3000"),
    ]
    return refusals("max_pool_with_mask", tf_roi.max_pool_with_mask, {"inputs": _MAPS}, rows)


def _unpool_probes():
    indices = np.zeros(_MAPS.shape, np.int64)
    rows = [
        ("shape", {"values": _MAPS[0, 0], "indices": indices[0, 0]}, SHAPE, "rank 4"),
        ("shape", {"indices": indices[:1]}, SHAPE, "indices has shape"),
        ("setting", {"output_size": -1}, SHAPE, "output_size is -1"),
        _BAD_LAYOUT,
        ("index", {"indices": indices + 64}, DATA, r"indices\[0, 0, 0, 0\] is 64"),
        ("index", {"indices": indices - 2}, DATA, "is -2"),
        ("over_the_cap", {"output_size": 40_000}, MEMORY, "40000"),
    ]
    good = {"values": _MAPS, "indices": indices, "output_size": 8}
    return refusals("max_unpool", tf_roi.max_unpool, good, rows)


def _pool_program(maps, boxes):
    return tf_roi.max_pool_with_mask(maps, 2, ceil_mode=True)[0][:, None, :2, :2]


def _pool_model(maps, boxes):
    values, _ = tf_roi.layers.MaxPoolWithMask(2, ceil_mode=True)(maps)
    return keras.ops.expand_dims(values[:, :2, :2], 1)


def _unpool_program(maps, boxes):
    values, indices = tf_roi.max_pool_with_mask(maps, 2, ceil_mode=True)
    sparse = tf_roi.max_unpool(values, indices, tf.shape(maps)[1:3])
    return tf_roi.roi_align(sparse, boxes, 2, **XYXY)


def _pool_and_unpool(maps, boxes, **settings):
    values, indices = tf_roi.layers.MaxPoolWithMask(**settings)(maps)
    return [tf_roi.layers.MaxUnpool()(values, indices, like=maps), values, indices]


def _unpool_model(maps, boxes):
    sparse = _pool_and_unpool(maps, boxes, ceil_mode=True)[0]
    return tf_roi.layers.RoIAlign(2, **XYXY)(sparse, boxes)


def _export(onnx_ops, name, **settings):
    def use(maps, boxes):
        kinds = maps, maps[:, 0], as_volumes(maps)
        return [x for own in kinds for x in _pool_and_unpool(own, boxes, **settings)]

    return lambda: {name: (use, onnx_ops)}


RECORDS = [
    Record(
        name="max_pool",
        families=["max_pool"],
        ops=["MaxPoolWithMask", "MaxPoolGrad", "MaxPoolGradGrad"],
        cases=max_pool.pool_cases,
        kernel_edges=["sequence_2", "volume_2"],
        stock_edges=["sequence_2", "volume_2"],
        large_cases=_large_pool,
        backend_checks=_pool_checks,
        probes=_pool_probes,
        program=_pool_program,
        model=_pool_model,
        exports=_export({"MaxPool", "MaxUnpool"}, "partial_windows", ceil_mode=True),
        draws={"maps": pooling.max_pool_with_mask},
        memory=training.max_pool_with_mask,
    ),
    Record(
        name="max_unpool",
        families=["max_pool"],
        ops=["MaxUnpool", "MaxUnpoolGrad"],
        cases=max_pool.unpool_cases,
        kernel_edges=["sequence_2", "volume_2"],
        stock_edges=["sequence_2", "volume_2"],
        large_cases=_large_unpool,
        backend_checks=_unpool_checks,
        probes=_unpool_probes,
        program=_unpool_program,
        model=_unpool_model,
        exports=_export({"MaxUnpool"}, "with_gaps", strides=3, padding="same"),
        draws={"maps": pooling.max_unpool},
        memory=training.max_unpool,
    ),
]
