"""Sampling in NumPy. Along each axis, a point has a weight for every pixel of the map."""

import math

import numpy as np


def _position(given, length, units, align_corners):
    """In pixels, and its slope."""
    if units == "pixels":
        return given, 1
    signed, slope = (given, 1) if units == "signed" else (2 * given - 1, 2)
    if align_corners:
        return (signed + 1) * (length - 1) / 2, slope * (length - 1) / 2
    return ((signed + 1) * length - 1) / 2, slope * length / 2


def _padded(position, length, padding_mode, align_corners):
    """The position that is read in its place, and the slope of that."""
    sign = 1
    low, span = (0, length - 1) if align_corners else (-0.5, length)
    if padding_mode == "reflection" and span > 0 and abs(position) < 2**23:
        flips, rest = divmod(position - low, span)
        position, sign = (low + span - rest, -1) if flips % 2 else (low + rest, 1)
    if padding_mode == "zeros" or 0 < position < length - 1:
        return position, sign
    return min(max(position, 0), length - 1), 0


def _cubic(offset):
    pieces = ([1.25, -2.25, 0, 1], [-0.75, 3.75, -6, 3])
    piece, distance = np.poly1d(pieces[int(abs(offset) > 1)]), abs(offset)
    return piece(distance), np.sign(offset) * piece.deriv()(distance)


def axis_weights(given, length, mode, padding_mode="zeros", units="signed", align_corners=False):
    """[2, length]: each pixel's weight for one coordinate, and its slope in that."""
    given = min(max(given, -1e12), 1e12)
    position, pace = _position(given, length, units, align_corners)
    if mode == "bicubic":
        taps = [
            (_padded(x, length, padding_mode, align_corners)[0], *_cubic(position - x))
            for x in range(math.floor(position) - 1, math.floor(position) + 3)
        ]
    elif mode == "discrete":
        taps = [(min(max(math.floor(given * length + 0.5), 0), length - 1), 1, 0)]
    else:
        position, sign = _padded(position, length, padding_mode, align_corners)
        low = math.floor(position)
        taps = [(low, low + 1 - position, -sign), (low + 1, position - low, sign)]
        taps = taps if mode == "bilinear" else [(round(position), 1, 0)]
    found = np.zeros((2, length))
    for pixel, weight, slope in taps:
        if 0 <= pixel < length:
            found[:, int(pixel)] += weight, slope * pace
    return found


def _outer(vectors):
    return math.prod(np.ix_(*vectors))


def grid_sample(features, grid, upstream, **settings):
    """With channels last. Returns the samples, and the gradients of the features and the grid."""
    samples, of_features, of_grid = (np.zeros(x.shape) for x in (upstream, features, grid))
    sides = features.shape[1:-1]
    for at in np.ndindex(*grid.shape[:-1]):
        along = [axis_weights(x, n, **settings) for x, n in zip(grid[at][::-1], sides, strict=True)]
        weights = _outer([own[0] for own in along])
        samples[at] = np.tensordot(weights, features[at[0]], len(sides))
        of_features[at[0]] += weights[..., None] * upstream[at]
        for moved in range(len(sides)):
            slopes = _outer([own[int(axis == moved)] for axis, own in enumerate(along)])
            of_grid[at][-1 - moved] = np.sum(slopes * (features[at[0]] @ upstream[at]))
    return samples, of_features, of_grid


def deformable_attention(values, points, weights, upstream, map_sizes, counts, mode):
    """For points [B, Q, M, N, 2]. Returns the sums, and the gradients of all three."""
    images, _, heads, depth = values.shape
    upstream = upstream.reshape(*points.shape[:3], depth)
    sums, of_values, of_points, of_weights = (
        np.zeros(x.shape) for x in (upstream, values, points, weights)
    )
    pixel = point = 0
    for (height, width), count in zip(map_sizes, counts, strict=True):
        pixels, own = slice(pixel, pixel + height * width), slice(point, point + count)
        pixel, point = pixels.stop, own.stop
        for head in range(heads):
            maps = values[:, pixels, head].reshape(images, height, width, depth)
            shares, gradient = weights[:, :, head, own, None], upstream[:, :, head, None]
            samples, of_maps, of_points[:, :, head, own] = grid_sample(
                maps, points[:, :, head, own], shares * gradient, mode=mode, units="relative"
            )
            sums[:, :, head] += (shares * samples).sum(2)
            of_values[:, pixels, head] = of_maps.reshape(images, height * width, depth)
            of_weights[:, :, head, own] = (samples * gradient).sum(-1)
    return sums.reshape(*points.shape[:2], heads * depth), of_values, of_points, of_weights
