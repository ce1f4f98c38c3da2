"""Matching anchors or points, and sampling the matches."""

import numpy as np

from harness.raw_ops.matching import raw_op, sample_op
from tests.cases import matching, rotated
from tests.draws import anchor_free, detection, training
from tests.records import _anchor_free
from tests.records._record import DATA, ROTATED, SHAPE, XYXY, Record, checks_of, refusals
from tests.reference import detection as reference
from tests.support.lazy import keras, tf, tf_roi


def _run(case, device):
    anchors, boxes, counts = case.arguments(device.upload)
    op = raw_op(anchors, boxes, **counts, **case.settings)
    op()
    return [array.download() for array in op.outputs]


def spoilt_case():
    """Also returns which of its results are bad."""
    case = matching.crowd(3, 4, 2)
    case.anchors[1, 0], case.boxes[1, 1, 2] = np.nan, np.inf
    case.counts["boxes_per_image"] = np.array([2, 2, 3])
    return case, [[False, True, False, False], [True] * 4, [True] * 4]


def _bad_input_gives_nan(device):
    case, is_bad = spoilt_case()
    _, states, ious = _run(case, device)
    assert np.isnan(ious).tolist() == is_bad
    assert set(states[np.isnan(ious)]) == {-1}


def _many_rotated():
    rng = np.random.default_rng(0)
    return matching.MatchCase(
        *(rotated.random_boxes(rng, x) for x in [(9000,), (2, 20)]), **ROTATED
    )


# The states' shape and type, the count, and the objects' share.
_DRAWS = {
    "draw_few": ((3, 40), "int64", 16, 0.25),
    "draw_many": ((2, 2500), "int32", 100, 0.5),
    "draw_all": ((2, 300), "int64", 400, 1),
    "draw_no_objects": ((1, 50), "int32", 5, 0),
    "draw_no_anchors": ((2, 0), "int64", 3, 0.5),
    "draw_no_images": ((0, 9), "int64", 3, 0.5),
}


def _draws_as_the_reference(given, device):
    shape, dtype, count, share = given
    rng = np.random.default_rng(count)
    states = rng.choice([-7, -1, 0, 0, 0, 0, 1, 3], shape).astype(dtype)
    seed = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, 2, dtype)
    op = sample_op(device.upload(states), device.upload(seed), count, share)
    op()
    expected = reference.sample_matches(states, count, seed, share)
    for found, wanted in zip(op.outputs, expected, strict=True):
        np.testing.assert_array_equal(found.download(), wanted)


def _backend_checks():
    found = checks_of(lambda case, device: case.check(*_run(case, device)), matching.cases())
    return found | checks_of(_draws_as_the_reference, _DRAWS) | {"bad_input": _bad_input_gives_nan}


def _probes():
    box, odd = [0.0, 0, 2, 2], [0, 0, np.inf, 1]
    good = {"anchors": [box] * 3, "boxes": [[box]] * 2, "thresholds": 0.5} | XYXY
    rows = [
        ("shape", {"anchors": np.ones((3, 5))}, SHAPE, r"anchors has shape \[3, 5\]"),
        ("shape", {"boxes": [box]}, SHAPE, r"pass boxes\[None\]"),
        ("shape", {"anchors": [[box]] * 3}, SHAPE, "batch sizes"),
        ("shape", {"anchors_per_image": [1]}, SHAPE, "anchors_per_image has shape"),
        ("setting", {"thresholds": (0.7, 0.3)}, SHAPE, r"thresholds.*order \(low, high\)"),
        ("setting", {"thresholds": (0.3, 70)}, SHAPE, "thresholds is 70.*0 to 1"),
        ("setting", {"thresholds": [0.1] * 3}, SHAPE, "thresholds.*a number or"),
        ("index", {"boxes_per_image": [1, 2]}, DATA, r"boxes_per_image\[1\] is 2"),
        ("index", {"anchors_per_image": [-1, 2]}, DATA, r"anchors_per_image\[0\] is -1"),
        ("coordinate", {"boxes": [[box], [odd]]}, DATA, r"boxes\[1, 0\].*finite"),
        (
            "coordinate",
            ROTATED | {"anchors": [[*box, np.nan]], "boxes": [[[*box, 0]]]},
            DATA,
            r"anchors\[0\].*nan",
        ),
        ("coordinate", {"anchors": [box, odd]}, DATA, r"anchors\[1\].*finite"),
    ]
    yield from refusals("match_boxes", tf_roi.match_boxes, good, rows)
    good = {"states": [[0, 1]], "count": 2, "seed": [0, 1]}
    rows = [
        ("shape", {"states": [0, 1]}, SHAPE, "states has shape"),
        ("shape", {"seed": 1}, SHAPE, "seed.*two integers"),
        ("setting", {"max_object_share": 25}, SHAPE, "max_object_share is 25"),
        ("limit", {"count": 2**20 + 1}, SHAPE, "count.*1048576"),
    ]
    yield from refusals("sample_matches", tf_roi.sample_matches, good, rows)
    yield from _anchor_free.probes()


def _program(maps, boxes):
    matches = tf_roi.match_boxes(boxes, boxes[:, :2] + 0.5, thresholds=0.5, **XYXY)
    states = tf_roi.sample_matches(matches.states, 2, seed=[1, 2]).states  # As in every draw.
    drawn = tf.cast(tf.reduce_sum(states, 1, keepdims=True), matches.ious.dtype)
    return (matches.ious + drawn / 8)[:, :, None, None, None] * maps[:, None, :2, :2]


def _matches(maps, boxes):
    return tf_roi.layers.BoxMatcher(thresholds=(0.1, 0.4), **XYXY)(boxes, boxes[:, :2] + 0.5)


def _model(maps, boxes):
    matches = _matches(maps, boxes)
    counts = tf_roi.layers.MatchSampler(2)(matches.states).counts  # The same for every draw.
    of_anchors = matches.ious * keras.ops.cast(counts, "float32")[:, None] / 4
    return of_anchors[:, :, None, None, None] + _anchor_free.model(maps, boxes)


def _samples(maps, boxes):
    seed = keras.ops.cast(keras.ops.sum(keras.ops.floor(maps[:, :2, 0, 0] * 99), 0), "int64")
    return tuple(tf_roi.layers.MatchSampler(2)(_matches(maps, boxes).states, seed))


def _exports():
    return {
        "matches": (lambda maps, boxes: tuple(_matches(maps, boxes)), set()),
        "samples": (_samples, set()),
        "points": (_anchor_free.head, set()),
    }


RECORDS = [
    Record(
        name="matching",
        families=["matching", "anchor_free"],
        ops=["MatchBoxes", "SampleMatches"],
        cases=matching.cases,
        kernel_edges=["no_images", "no_anchors", "no_boxes", "rotated_0", "volume_2"],
        stock_edges=["no_images", "no_anchors", "no_boxes", "crowd", "rotated_0"],
        large_cases=lambda: [matching.crowd(2, 200_000, 90, 400), _many_rotated()],
        backend_checks=_backend_checks,
        probes=_probes,
        program=_program,
        model=_model,
        exports=_exports,
        draws={
            "matches": detection.match_boxes,
            "samples": detection.sample_matches,
            "distances": anchor_free.distances,
            "points": anchor_free.match_points,
        },
        memory=training.match_boxes,
        barrier_checks=["crowd"],
    )
]
