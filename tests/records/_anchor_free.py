"""Heads without anchors have no op, so they are a part of matching's record."""

import numpy as np

from tests.records._record import DATA, ROTATED, SHAPE, VOLUME, XYXY, refusals
from tests.support.lazy import keras, tf_roi


def probes():
    rows = [
        ("shape", {"map_sizes": [(2, 3, 4)]}, SHAPE, r"map_sizes.*\(height, width\)"),
        ("setting", {"strides": [8, 16]}, SHAPE, "map_sizes has 1 levels, but strides has 2"),
        ("setting", {"offset": 4}, SHAPE, "offset is 4"),
        ("limit", {"map_sizes": [(65_536, 65_536)]}, SHAPE, "at most 715827882 pixels"),
    ]
    good = {"map_sizes": [(2, 3)], "strides": [8]}
    yield from refusals("make_points", tf_roi.make_points, good, rows)

    coders = {"boxes": tf_roi.encode_distances, "distances": tf_roi.decode_distances}
    for name, function in coders.items():
        rows = [
            ("shape", ROTATED, SHAPE, rf"{name} has shape \(2, 3, 4\).*\[..., 5\]"),
            ("shape", {"points": np.ones((3, 3))}, SHAPE, r"points has shape \(3, 3\).*2\]"),
            ("shape", {"points": np.ones((2, 2))}, SHAPE, r"points has shape \(2, 2\).*broadcast"),
            ("setting", VOLUME, SHAPE, "box_format is 'xyzxyz'"),
        ]
        good = {name: np.ones((2, 3, 4)), "points": np.ones((3, 2))} | XYXY
        yield from refusals(function.__name__, function, good, rows)

    boxes, labels = np.ones((2, 3, 4)), np.zeros((2, 3), int)
    good = {"points": np.ones((6, 2)), "scores": np.ones((2, 6, 5))} | XYXY
    good |= {"predicted": np.ones((2, 6, 4)), "boxes": boxes, "labels": labels}
    too_many = {"scores": np.ones((0, 6, 5)), "predicted": np.ones((0, 6, 4))}
    too_many |= {"boxes": np.ones((0, 2**24 + 1, 4)), "labels": np.ones((0, 2**24 + 1), int)}
    rows = [
        ("shape", {"scores": np.ones((6, 5))}, SHAPE, r"scores has shape \(6, 5\)"),
        ("shape", {"scores": np.ones((2, 6, 0))}, SHAPE, "C above 0"),
        ("shape", {"points": np.ones((5, 2))}, SHAPE, r"points has shape \(5, 2\).*\(6, 2\)"),
        ("shape", ROTATED, SHAPE, r"predicted has shape \(2, 6, 4\).*\(2, 6, 5\)"),
        ("shape", {"boxes": boxes[:1], "labels": labels[:1]}, SHAPE, r"boxes.*\(2, None, 4\)"),
        ("setting", {"labels": None}, SHAPE, "labels must come from exactly one place"),
        ("setting", {"beta": -1}, SHAPE, "beta is -1"),
        ("setting", ROTATED | {"iou_mode": "ciou"}, SHAPE, "iou_mode is 'ciou'"),
        ("setting", VOLUME, SHAPE, "box_format is 'xyzxyz'"),
        ("limit", {"top_k": 1025}, SHAPE, "top_k is 1025"),
        ("limit", too_many, SHAPE, "an image may have 16777216"),
        ("index", {"labels": [[0, 0, 0], [0, 5, 0]]}, DATA, r"(?s)\[1,1\] = 5.*labels_must_be"),
    ]
    yield from refusals("match_points", tf_roi.match_points, good, rows)


def head(maps, boxes):
    """Returns the predicted boxes' distances from their points, and the matches."""
    layers = tf_roi.layers
    points, strides = layers.PointGenerator(strides=[2])([maps])
    outputs = keras.ops.sigmoid(keras.layers.Reshape((-1, 4))(maps))
    predicted = layers.DistanceDecoder(**XYXY)(outputs * strides, points)
    labels = keras.ops.cast(boxes[..., 0] > 2, "int32")
    matcher = layers.PointMatcher(top_k=3, beta=2, iou_mode="iou", **XYXY)
    matches = matcher(points, outputs, predicted, boxes, labels)
    return layers.DistanceEncoder(**XYXY)(predicted, points), *matches


def model(maps, boxes):
    distances, _, _, qualities = head(maps, boxes)
    return keras.ops.mean(distances + qualities[..., None], 1)[:, None, None, None] / 4
