"""RoIPool, max pooling and unpooling, window by window, on channels-last maps."""

import math

import numpy as np


def _maxima(image, rows, columns):
    """Returns values and indices [h, w, C] for lists of (first, past the last) pixels."""
    height, width, channels = image.shape
    values = np.zeros((len(rows), len(columns), channels))
    indices = np.full(values.shape, -1)
    pixels = np.arange(height * width).reshape(height, width)
    for i, (top, bottom) in enumerate(rows):
        for j, (left, right) in enumerate(columns):
            window = pixels[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)].ravel()
            if window.size:
                candidates = image.reshape(height * width, channels)[window]
                values[i, j] = candidates.max(axis=0)
                indices[i, j] = window[candidates.argmax(axis=0)]  # The first, and NaN is largest.
    return values, indices


def add_at(shape, indices, values):
    """The gradient of one image [H, W, C], from that of the values taken from it."""
    result = np.zeros((shape[0] * shape[1] + 1, shape[2]))  # Index -1 lands in the extra row.
    np.add.at(result, (indices, np.arange(shape[2])), values)
    return result[:-1].reshape(shape)


def _bins(low, high, scale, count):
    def rounded(edge):
        scaled = float(np.float32(edge) * np.float32(scale))
        return int(math.copysign(math.floor(abs(scaled) + 0.5), scaled))

    start = rounded(low)
    size = np.float32(max(rounded(high) - start + 1, 1)) / np.float32(count)
    return [
        (start + math.floor(np.float32(p) * size), start + math.ceil(np.float32(p + 1) * size))
        for p in range(count)
    ]


def roi_pool(image, box, output_size, scale=1.0):
    """Returns one crop [h, w, C] and its argmax, for an xyxy box."""
    rows, columns = (
        _bins(box[1], box[3], scale, output_size[0]),
        _bins(box[0], box[2], scale, output_size[1]),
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
    padding = ["same"] * 2 if padding == "same" else padding
    rows, columns = (
        _windows(maps.shape[1 + i], pool_size[i], strides[i], padding[i], ceil_mode) for i in (0, 1)
    )
    values = np.zeros((len(maps), len(rows), len(columns), maps.shape[3]))
    indices = np.zeros(values.shape, np.int64)
    for number, image in enumerate(maps):
        values[number], indices[number] = _maxima(image, rows, columns)
    return values, indices


def max_unpool(values, indices, output_size, maps_gradient):
    """Returns the maps, and the gradient of the values."""
    maps, gradient = np.zeros((len(values), *output_size, values.shape[3])), np.zeros(values.shape)
    owners = {}
    for source, index in np.ndenumerate(indices):
        if index >= 0:
            owners[(source[0], *divmod(index, output_size[1]), source[3])] = source
    for target, source in owners.items():
        maps[target], gradient[source] = values[source], maps_gradient[target]
    return maps, gradient
