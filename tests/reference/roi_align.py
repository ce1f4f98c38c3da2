"""RoIAlign in float64, sample by sample, on channels-last maps and xyxy boxes."""

import math

import numpy as np


def axis_samples(low, high, scale, bins, length, sampling_ratio, aligned):
    """Returns pixels and weights, both [bins, samples, 2]. Samples off the map weigh nothing."""
    size = (high - low) * scale if aligned else max((high - low) * scale, 1)
    samples = sampling_ratio if sampling_ratio > 0 else max(math.ceil(size / bins), 0)
    steps = np.arange(bins)[:, None] + (np.arange(samples) + 0.5) / max(samples, 1)
    position = low * scale - 0.5 * aligned + steps * size / bins
    on_map = (position >= -1) & (position <= length)
    position = position.clip(0, length - 1)
    below = np.floor(position).astype(int)
    pixels = np.stack([below, np.minimum(below + 1, length - 1)], axis=-1)
    weights = np.stack([1 - (position - below), position - below], axis=-1)
    return pixels, weights * on_map[..., None]


def _terms(image, box, output_size, scale, sampling_ratio, aligned, mode):
    """Returns y, x and the weight of every term of every bin: [h, w, samples, 4, C]."""
    (height, width, channels), (h, w) = image.shape, output_size
    rows, row_weights = axis_samples(box[1], box[3], scale, h, height, sampling_ratio, aligned)
    columns, column_weights = axis_samples(box[0], box[2], scale, w, width, sampling_ratio, aligned)
    samples = rows.shape[1] * columns.shape[1]
    down, across = np.s_[:, None, :, None, :, None], np.s_[None, :, None, :, None, :]
    y, x, weight = (
        part.reshape(h, w, samples, 4)
        for part in np.broadcast_arrays(
            rows[down], columns[across], row_weights[down] * column_weights[across]
        )
    )
    weight = weight[..., None] * np.ones(channels)
    if mode == "avg" or samples == 0:
        return y, x, weight / max(samples, 1)
    terms = _weighted(image[y, x], weight)
    if mode == "max":
        wins = np.arange(samples)[:, None] == terms.sum(axis=3).argmax(axis=2)[:, :, None]
        return y, x, weight * wins[:, :, :, None]
    winner = terms.reshape(h, w, samples * 4, channels).argmax(axis=2)
    return y, x, weight * (np.arange(samples * 4).reshape(-1, 4, 1) == winner[:, :, None, None])


def _weighted(values, weight):
    """A value without weight is not read, so it cannot spread a NaN."""
    return np.where(weight != 0, values, 0) * weight


def roi_align(image, box, output_size, scale=1.0, sampling_ratio=0, aligned=True, mode="avg"):
    """Returns one crop [h, w, C], and the function from its gradient to the image's."""
    y, x, weight = _terms(image, box, output_size, scale, sampling_ratio, aligned, mode)

    def backward(crop_gradient):
        gradient = np.zeros(image.shape)
        np.add.at(gradient, (y, x), _weighted(crop_gradient[:, :, None, None], weight))
        return gradient

    return _weighted(image[y, x], weight).sum(axis=(2, 3)), backward
