"""Grid sampling, deformable attention and deformable convolution."""

import math

import numpy as np

from tests.cases.sampling import MODES, PADDINGS, UNITS
from tests.draws import Call, in_type, traits
from tests.support.lazy import tf_roi


def _positions(draw, shape, low, high):
    """Exact ones often lie on a pixel, or between two."""
    found = draw.rng.uniform(low, high, shape)
    found = np.round(found * 4) / 4 if draw.chance() else found
    if draw.chance(0.3):
        found = np.where(draw.rng.random(shape) < 0.1, draw.one_of(1e30, -3e9), draw.spoil(found))
    return found


def _features(draw, shape):
    """Also returns their traits."""
    is_odd = draw.chance(0.1)
    return draw.spoil(draw.rng.standard_normal(shape), 0.1 * is_odd), traits(odd_features=is_odd)


def _to_layout(array, layout):
    return np.moveaxis(array, -1, 1) if layout == "channels_first" else array


def grid_sample(draw):
    axes, images, layout = draw.one_of(2, 2, 3), draw.one_of(0, 1, 1, 2, 2, 2), draw.layout()
    settings = draw.flags("align_corners") | {
        "mode": draw.one_of("bilinear", *MODES[: 5 - axes]),
        "padding_mode": draw.one_of(*PADDINGS),
        "units": draw.one_of(*UNITS),
        "data_format": layout,
    }
    features, own = _features(draw, (images, *draw.sides(axes), draw.one_of(1, 3, 4)))
    points = [draw.count() for _ in range(draw.one_of(0, 1, 2, 2, 3))]
    reach = {"signed": (-3.5, 3.5), "relative": (-1.2, 2.2), "pixels": (-7, 13)}[settings["units"]]
    grid = _positions(draw, (images, *points, axes), *np.multiply(reach, draw.one_of(0.4, 1)))
    real = draw.real()
    arrays, sources = in_type(real, features=_to_layout(features, layout), grid=grid), ("grid",)
    if real == "float32" and not own and draw.chance(0.3):
        dtype = draw.one_of("uint8", "bool", "float16")
        arrays["features"] = (np.abs(arrays["features"]) * 3).astype("uint8").astype(dtype)
    sources += ("features",) * (arrays["features"].dtype == real)
    return Call(tf_roi.grid_sample, arrays, settings, sources, own)


def deformable_attention(draw):
    sizes = [draw.sides() for _ in range(draw.one_of(1, 2, 3))]
    images, heads = draw.one_of(1, 2), draw.one_of(1, 2, 3)
    counts = [draw.one_of(1, 2, 3) for _ in sizes] if draw.chance() else None
    inner = (sum(counts),) if counts else (len(sizes), draw.one_of(1, 2, 4))
    rows = (images, draw.count(), heads, *inner)
    values, own = _features(draw, (images, sum(map(math.prod, sizes)), heads, draw.one_of(1, 4)))
    arrays = in_type(
        draw.real(),
        values=values,
        points=_positions(draw, (*rows, 2), -0.3, 1.3),
        weights=draw.rng.standard_normal(rows),
    )
    mode = draw.one_of("bilinear", "bilinear", "discrete")
    settings = {"map_sizes": sizes, "points_per_level": counts, "mode": mode}
    return Call(tf_roi.deformable_attention, arrays, settings, tuple(arrays), own)


def deform_conv2d(draw):
    window, strides, dilations = (draw.rng.integers(1, most, 2) for most in (4, 3, 3))
    padding, layout = draw.one_of("valid", "same", 1, (2, 0)), draw.layout()
    reach = (window - 1) * dilations + 1
    sides = reach + draw.rng.integers(0, 5, 2)
    margins = 0 if isinstance(padding, str) else np.array(padding)
    windows = (sides - 1 if padding == "same" else sides + 2 * margins - reach) // strides + 1
    groups, offset_groups, images = draw.one_of(1, 1, 2, 4), draw.one_of(1, 2), draw.one_of(1, 2)
    taps = (images, *windows, offset_groups * window.prod())
    inputs, own = _features(draw, (images, *sides, 4))
    maps = {"inputs": inputs, "offsets": _positions(draw, (*taps[:3], 2 * taps[3]), -3, 3)}
    maps |= {"mask": draw.rng.random(taps)} if draw.chance() else {}
    kernel = draw.rng.standard_normal((*window, 4 // groups, groups * draw.one_of(1, 3)))
    arrays = in_type(
        draw.real(), **{k: _to_layout(x, layout) for k, x in maps.items()}, kernel=kernel
    )
    settings = {"strides": strides.tolist(), "dilation_rate": dilations.tolist()}
    settings |= {"padding": padding, "data_format": layout}
    return Call(tf_roi.deform_conv2d, arrays, settings, tuple(arrays), own)
