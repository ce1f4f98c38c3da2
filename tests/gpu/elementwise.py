"""Checks of pooling, unpooling and box coding. Each takes a Device."""

import functools

import numpy as np

from benchmarks.gpu import ops
from tests.cases import box_coder, max_pool


def _run(sequence):
    for op in sequence:
        op()
    return [array.download() for op in sequence for array in op.outputs]


def pool_conforms(case, device, misaligned=False):
    maps, upstream = (device.upload(x, case.dtype, misaligned) for x in (case.maps, case.upstream))
    values, indices, gradient, selected = _run(
        ops.max_pool(maps, upstream, case.settings, case.index_type, case.channels_first)
    )
    case.check(values.astype(np.float64), indices, gradient.astype(np.float64))
    np.testing.assert_array_equal(selected, case.values)


def unpool_conforms(case, device, spoil=False):
    indices = case.indices
    if spoil:
        pixels = np.prod(case.output_size)
        bad = np.resize([-2, pixels, 2**32, -(2**40)], indices.shape)
        indices = np.where(indices < 0, bad, indices)
    values, upstream = (device.upload(x, case.dtype) for x in (case.values, case.upstream))
    results = _run(ops.max_unpool(values, device.upload(indices), upstream, case.channels_first))
    case.check(*(array.astype(np.float64) for array in results))


def coder_conforms(case, device, misaligned=False):
    inputs = [device.upload(array, misaligned=misaligned) for array in case.inputs]
    case.check(*_run([ops.box_coder(case.decodes, inputs, case.expected.shape, case.settings)]))


def checks():
    found = {}
    for family, check, cases in [
        ("max_pool", pool_conforms, max_pool.pool_cases()),
        ("max_unpool", unpool_conforms, max_pool.unpool_cases()),
        ("coder", coder_conforms, box_coder.cases()),
    ]:
        found |= {
            f"{family}_{name}": functools.partial(check, case) for name, case in cases.items()
        }
    return found | {
        "max_pool_misaligned": functools.partial(found["max_pool_dropped_window"], misaligned=True),
        "max_unpool_bad_indices": functools.partial(found["max_unpool_all_skipped"], spoil=True),
        "coder_misaligned": functools.partial(found["coder_degenerate"], misaligned=True),
    }
