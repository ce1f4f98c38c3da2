"""Means over bins as matrices of weights, in float64: exact ones, whole pixels, and volumes."""

import math

import numpy as np

from tests.reference import pooling, roi_align


def _sampled(low, high, scale, bins, length, sampling_ratio, aligned):
    pixels, weights = roi_align.axis_samples(
        low, high, scale, bins, length, sampling_ratio, aligned
    )
    matrix = np.zeros((bins, length))
    np.add.at(matrix, (np.arange(bins)[:, None, None], pixels), weights / max(pixels.shape[1], 1))
    return matrix


def _exact(low, high, scale, bins, length, aligned):
    """From the antiderivative of each pixel's weight, which is a hat between two flat borders."""
    size = (high - low) * scale if aligned else max((high - low) * scale, 1)
    if size == 0:
        return _sampled(low, high, scale, bins, length, 1, aligned)
    edges = (low * scale - 0.5 * aligned + np.arange(bins + 1) * size / bins).clip(-1, length)
    past = (edges.clip(0, length - 1)[:, None] - np.arange(length)).clip(-1, 1)
    integrals = past - past * np.abs(past) / 2
    integrals[:, 0] += edges.clip(None, 0)
    integrals[:, -1] += (edges - (length - 1)).clip(0)
    return np.diff(integrals, axis=0) * bins / size


def _whole_pixels(low, high, scale, bins, length):
    first, end = np.clip(pooling.bins(low, high, scale, bins, 0), 0, length - 1).T[:, :, None]
    return ((first <= np.arange(length)) & (np.arange(length) < end)) / np.maximum(end - first, 1)


def weights(box, scale, output_size, map_size, sampling_ratio, aligned, mode):
    """[*bins, *pixels], for xyxy or xyzxyz."""
    axes, result = len(map_size), np.ones(())
    sides = zip(
        box[axes - 1 :: -1],
        box[: axes - 1 : -1],
        np.broadcast_to(scale, axes),
        output_size,
        map_size,
        strict=True,
    )
    for side in sides:
        if mode == "pixels":
            matrix = _whole_pixels(*side)
        else:
            matrix = (
                _exact(*side, aligned)
                if mode == "exact"
                else _sampled(*side, sampling_ratio, aligned)
            )
        result = np.multiply.outer(result, matrix)
    return result.transpose([*range(0, 2 * axes, 2), *range(1, 2 * axes, 2)])


def crop(image, weights, position_sensitive=False):
    """Returns the crop, and the function from its gradient to the image's."""
    bins = weights.shape[: image.ndim - 1]
    count, pixels = math.prod(bins), math.prod(image.shape[:-1])
    parts = count if position_sensitive else 1
    channels, matrix = image.shape[-1] // parts, weights.reshape(count, pixels)
    own = np.broadcast_to(image.reshape(pixels, channels, parts), (pixels, channels, count))

    def backward(gradient):
        result = "pcb" if position_sensitive else "pc"
        return np.einsum(f"bp,bc->{result}", matrix, gradient.reshape(count, channels)).reshape(
            image.shape
        )

    return np.einsum("bp,pcb->bc", matrix, own).reshape(*bins, channels), backward
