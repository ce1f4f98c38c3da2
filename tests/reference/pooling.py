"""RoIPool, max pooling and unpooling, window by window, on channels-last maps."""

import math

import numpy as np


def _maxima(image, *axes):
    """Returns values and indices [h, w, C], for a list of (first, past the last) on each axis."""
    *sides, channels = image.shape
    values = np.zeros((*map(len, axes), channels))
    indices = np.full(values.shape, -1)
    pixels = np.arange(math.prod(sides)).reshape(sides)
    for at in np.ndindex(values.shape[:-1]):
        ends = (axis[number] for axis, number in zip(axes, at, strict=True))
        window = pixels[tuple(slice(max(first, 0), max(end, 0)) for first, end in ends)].ravel()
        if window.size:
            candidates = image.reshape(pixels.size, channels)[window]
            values[at] = candidates.max(axis=0)
            indices[at] = window[candidates.argmax(axis=0)]  # The first, and NaN is largest.
    return values, indices


def add_at(shape, indices, values):
    """The gradient of one image [H, W, C], from that of the values taken from it."""
    result = np.zeros((math.prod(shape[:-1]) + 1, shape[-1]))  # Index -1 lands in the extra row.
    np.add.at(result, (indices, np.arange(shape[-1])), values)
    return result[:-1].reshape(shape)


def bins(low, high, scale, count, far_edge=1):
    def rounded(edge):
        scaled = float(np.float32(edge) * np.float32(scale))
        return int(math.copysign(math.floor(abs(scaled) + 0.5), scaled))

    start = rounded(low)
    size = np.float32(max(rounded(high) - start + far_edge, 1)) / np.float32(count)
    return [
        (start + math.floor(np.float32(p) * size), start + math.ceil(np.float32(p + 1) * size))
        for p in range(count)
    ]


def roi_pool(image, box, output_size, scale=1.0):
    """Returns one crop [h, w, C] and its argmax, for an xyxy box."""
    rows, columns = (
        bins(box[1], box[3], scale, output_size[0]),
        bins(box[0], box[2], scale, output_size[1]),
    )
    return _maxima(image, rows, columns)


def _windows(length, size, stride, padding, ceil_mode):
    if padding == "same":
        count = math.ceil(length / stride)
        padding = max((count - 1) * stride + size - length, 0) // 2
    else:
        count = (math.ceil if ceil_mode else math.floor)((length + 2 * padding - size) / stride) + 1
    starts = [i * stride - padding for i in range(count if length else 0)]
    return [(start, start + size) for start in starts if start < length]


def max_pool(maps, pool_size, strides, padding, ceil_mode):
    """Returns values and indices, both [B, h, w, C]."""
    padding = ["same"] * len(pool_size) if padding == "same" else padding
    settings = zip(maps.shape[1:-1], pool_size, strides, padding, strict=True)
    axes = [_windows(*own, ceil_mode) for own in settings]
    values = np.zeros((len(maps), *map(len, axes), maps.shape[-1]))
    indices = np.zeros(values.shape, np.int64)
    for number, image in enumerate(maps):
        values[number], indices[number] = _maxima(image, *axes)
    return values, indices


def max_unpool(values, indices, output_size, maps_gradient):
    """Returns the maps, and the gradient of the values."""
    maps, gradient = np.zeros((len(values), *output_size, values.shape[-1])), np.zeros(values.shape)
    owners = {}
    for source, index in np.ndenumerate(indices):
        if index >= 0:
            owners[(source[0], *np.unravel_index(index, output_size), source[-1])] = source
    for target, source in owners.items():
        maps[target], gradient[source] = values[source], maps_gradient[target]
    return maps, gradient
