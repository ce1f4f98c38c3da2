"""Rotated boxes, beyond the records' cases: hard pairs, peers, corners and anchors."""

import numpy as np
import openvino
import pytest
import shapely
import tensorflow as tf
from openvino import opset15

import tf_roi
from tests.cases import rotated
from tests.data import rotated_peer
from tests.reference import boxes as formats
from tests.reference import rotated as reference
from tests.support import derivatives, helpers

DEGREES = {"box_format": "center_xywhr_deg_ccw"}
each_format = pytest.mark.parametrize("box_format", formats.ROTATED_FORMATS)


def hard_pairs(count):
    """[count, 5] twice, in float32: each kind of pair that has broken another library."""
    rng = np.random.default_rng(count)
    a, b = (rotated.random_boxes(rng, (count,), 30) for _ in "ab")
    kind = np.arange(count)[:, None] % 7
    is_thin, is_far = rng.random((2, count, 1)) < 0.3
    a[:, 2:4] = np.where(is_thin, a[:, 2:3] * [1, 1e-3], a[:, 2:4])
    a[:, 4] = np.where(
        rng.random(count) < 0.3,
        rng.integers(-4, 5, count) * 90,
        a[:, 4] / 10 ** rng.integers(0, 4, count),
    )

    def slid(u, v):
        return np.column_stack([*reference.place(a, u * a[:, 2], v * a[:, 3]), a[:, 2:]])

    turn = np.eye(5)[4]
    others = [
        a,
        slid(0, 1),  # They share an edge.
        slid(rng.random(count), 0),
        a + turn * 1e-6 * rng.choice([1, 180 / np.pi], (count, 1)),
        a + turn * 90 * rng.integers(1, 4, (count, 1)),
        a[:, [0, 1, 3, 2, 4]] + turn * 90,  # The same box.
        b,
    ]
    shift = is_far * [1e5, -3e4, 0, 0, 0]
    return np.float32(a + shift), np.float32(np.choose(kind, others) + shift)


@pytest.mark.parametrize("count", [7000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_iou_agrees_with_shapely(count, device):
    a, b = hard_pairs(count)
    origin = np.float64(a) * [1, 1, 0, 0, 0]
    first, second = (shapely.polygons(reference.corners(x - origin)) for x in (a, b))
    # On a fine grid, since shapely itself can fail on edges that coincide.
    shared = shapely.area(shapely.intersection(first, second, grid_size=1e-11))
    expected = shared / (shapely.area(first) + shapely.area(second) - shared)
    for pair in ((a, b), (b, a)):
        found = tf_roi.box_iou(*pair, pairwise=False, **DEGREES).numpy()
        np.testing.assert_allclose(found, expected, 0, 1e-6)
        assert 0 <= found.min() <= found.max() <= 1


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_equal_boxes_have_an_iou_of_exactly_1(dtype, device):
    boxes = rotated.random_boxes(np.random.default_rng(0), (500,)).astype(dtype)
    np.testing.assert_array_equal(tf_roi.box_iou(boxes, boxes, pairwise=False, **DEGREES), 1)


@pytest.mark.parametrize("thinness", [1, 1e-3])
def test_a_small_box_on_the_edge_of_a_huge_one(thinness, device):
    """The share of it that lies inside is a difference of numbers 10,000 times its width."""
    rng = np.random.default_rng(0)
    huge = np.float64(
        np.float32(rng.uniform([0, 0, 500, 500, -180], [99, 99, 999, 999, 180], (500, 5)))
    )
    length = 0.05 / thinness
    u, v = huge[:, 2] / 2 + rng.uniform(-0.4, 0.4, 500) * length, rng.uniform(-200, 200, 500)
    sides = np.tile([length, 0.05], (500, 1))
    small = np.column_stack([*reference.place(huge, u, v), sides, rng.uniform(-180, 180, 500)])
    small = np.float32(small)
    first, second = (shapely.polygons(reference.corners(np.float64(x))) for x in (small, huge))
    expected = shapely.area(shapely.intersection(first, second)) / shapely.area(first)
    assert np.mean((expected > 0.01) & (expected < 0.99)) > 0.5
    for pair in ((small, np.float32(huge)), (np.float32(huge), small)):
        found = tf_roi.box_iou(*pair, mode="ios", pairwise=False, **DEGREES)
        np.testing.assert_allclose(found, expected, 0, 1e-6)


@pytest.mark.parametrize("scale", [2.0**-50, 2.0**59])
def test_iou_at_the_ends_of_the_range(scale, device):
    pair = [np.float32(rotated.random_boxes(np.random.default_rng(i), (40,))) for i in range(2)]
    scaled = [boxes * np.float32([scale] * 4 + [1]) for boxes in pair]
    expected = tf_roi.box_iou(*pair, **DEGREES)
    np.testing.assert_allclose(tf_roi.box_iou(*scaled, **DEGREES), expected, 0, 1e-6)


def test_gradient_is_finite_for_hard_pairs():
    pair = list(map(tf.constant, hard_pairs(700)))
    with tf.GradientTape() as tape:
        tape.watch(pair)
        ious = tf_roi.box_iou(*pair, pairwise=False, **DEGREES)
    assert np.isfinite(tape.gradient(ious, pair)).all()


@pytest.mark.parametrize("angle", [0, 25])
def test_gradient_of_parallel_boxes(angle):
    others = np.float64([[1, 0.5, 5, 3, angle], [-1, -0.6, 3, 2, angle]])
    derivatives.assert_matches_finite_differences(
        lambda boxes: tf_roi.box_iou(boxes, others, **DEGREES), np.float64([[0, 0, 4, 2.5, angle]])
    )


@pytest.mark.parametrize("function", [tf_roi.encode_boxes, tf_roi.decode_boxes])
def test_gradient_of_the_coder(function):
    settings = {"anchor_frame": True, "swap_edges": True, **DEGREES}
    both = np.float64([[1, 2, 3, 2, 0.7], [2, 1, 5, 4, 80]])
    derivatives.assert_matches_finite_differences(
        lambda x: function(x[0], x[1], **settings) / 5, both
    )


@pytest.mark.parametrize("aligned", [True, False])
@pytest.mark.parametrize("ratio", [0, 2])
def test_angle_zero_gives_the_upright_crop(aligned, ratio, device):
    rng = np.random.default_rng(0)
    maps, boxes = rng.standard_normal((1, 9, 11, 3)), rotated.random_boxes(rng, (50,), 10)
    boxes[:, 2:] *= [0.3, 1, 0]
    settings = {"output_size": (3, 2), "aligned": aligned, "sampling_ratio": ratio}
    upright = tf_roi.roi_align(maps, boxes[:, :4], box_format="center_xywh", **settings)
    np.testing.assert_allclose(
        tf_roi.roi_align(maps, boxes, **DEGREES, **settings), upright, 0, 1e-12
    )


def test_crops_of_a_turned_image_are_those_of_the_upright_one(device):
    rng = np.random.default_rng(0)
    maps, boxes = rng.standard_normal((1, 9, 11, 3)), rotated.random_boxes(rng, (20,), 10)
    x, y, width, height, angle = boxes.T
    turned = np.column_stack([y, 11 - x, width, height, angle + 90])
    found = tf_roi.roi_align(np.rot90(maps, axes=(1, 2)), turned, 3, **DEGREES)
    np.testing.assert_allclose(found, tf_roi.roi_align(maps, boxes, 3, **DEGREES), 0, 1e-12)


@pytest.mark.parametrize("ratio", [0, 2])
def test_crops_agree_with_openvino(ratio):
    rng = np.random.default_rng(0)
    maps = rng.standard_normal((1, 3, 20, 22), np.float32)
    boxes = np.float32(
        formats.from_xyxy(rotated.random_boxes(rng, (30,), 40), "center_xywhr_rad_ccw")
    )
    inputs = [maps, boxes, np.zeros(30, np.int32)]
    given = [opset15.parameter(x.shape, x.dtype) for x in inputs]
    model = openvino.Model([opset15.roi_align_rotated(*given, 4, 3, ratio, 0.5, False)], given)
    [expected] = (
        openvino.Core()
        .compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(inputs)
        .values()
    )
    settings = {"sampling_ratio": ratio, "spatial_scale": 0.5, "data_format": "channels_first"}
    found = tf_roi.roi_align(maps, boxes, (4, 3), box_format="center_xywhr_rad_ccw", **settings)
    np.testing.assert_allclose(found, expected, 0, 2e-5)


@pytest.mark.parametrize("ratio", rotated_peer.RATIOS)
def test_crops_agree_with_detectron2(ratio, device):
    stored = np.load(rotated_peer.PATH)
    maps, settings = tf.constant(stored["maps"]), {"data_format": "channels_first", **DEGREES}
    with tf.GradientTape() as tape:
        tape.watch(maps)
        crops = tf_roi.roi_align(
            maps, stored["rois"], (4, 3), spatial_scale=0.5, sampling_ratio=ratio, **settings
        )
    np.testing.assert_allclose(crops, stored[f"crops{ratio}"], 0, 2e-5)
    np.testing.assert_allclose(
        tape.gradient(crops, maps, crops), stored[f"gradient{ratio}"], 0, 1e-4
    )


def test_suppression_and_coding_agree_with_detectron2(device):
    stored = np.load(rotated_peer.PATH)
    boxes, count = stored["rois"][:, 1:], len(stored["kept"])
    found = tf_roi.non_max_suppression(
        boxes, stored["scores"], len(boxes), iou_threshold=0.2, **DEGREES
    )
    assert (found.indices[:count].numpy().tolist(), found.counts) == (
        stored["kept"].tolist(),
        count,
    )
    np.testing.assert_allclose(
        tf_roi.encode_boxes(boxes, boxes[::-1], **DEGREES), stored["deltas"], 0, 1e-5
    )


@pytest.mark.parametrize("side", [1e5, 1e9, 3e38])
def test_a_huge_box_takes_the_map_s_time(side, device):
    """Each sample on the map is 1, and there is one for each pixel of the map and its border."""
    maps = tf.ones([1, 30, 40, 1], tf.float64)
    with tf.GradientTape() as tape:
        tape.watch(maps)
        crop = tf_roi.roi_align(maps, np.float64([[9, 9, side, side, 31]]), 1, **DEGREES)
    np.testing.assert_allclose(crop, 31 * 41 / side**2, 0.02, 1e-30)
    np.testing.assert_allclose(np.sum(tape.gradient(crop, maps)), crop[0, 0, 0, 0], 1e-9, 1e-30)


def test_stock_ops_refuse_a_huge_box():
    with tf_roi.portable():
        crops = tf_roi.roi_align(
            np.ones((1, 4, 4, 1)), [[2, 2, 2, 2, 9], [2, 2, 1e9, 2, 9]], 1, **DEGREES
        )
    np.testing.assert_allclose(np.ravel(crops), [1, np.nan])


@each_format
def test_corners_and_back(box_format):
    boxes = rotated.random_boxes(np.random.default_rng(0), (2, 50), 30)
    given = formats.from_xyxy(boxes, box_format)
    corners = tf_roi.box_corners(given, box_format=box_format)
    np.testing.assert_allclose(corners, reference.corners(boxes), 0, 1e-12)
    np.testing.assert_allclose(
        tf_roi.boxes_from_corners(corners, box_format=box_format), given, 0, 1e-9
    )


@pytest.mark.parametrize("box_format", formats.FORMATS)
def test_corners_of_upright_boxes(box_format):
    given = tf.ragged.constant(
        [[formats.from_xyxy(np.float32([1, 2, 5, 8]), box_format).tolist()], []], ragged_rank=1
    )
    corners = tf_roi.box_corners(given, box_format=box_format)
    assert corners.to_list() == [[[[1, 2], [5, 2], [5, 8], [1, 8]]], []]
    assert (
        tf_roi.boxes_from_corners(corners[:, :, ::-1], box_format=box_format).to_list()
        == given.to_list()
    )


def test_the_box_around_any_points_is_the_smallest():
    points = np.random.default_rng(0).integers(0, 9, (300, 4, 2)).astype(float)
    found = tf_roi.boxes_from_corners(points, **DEGREES).numpy()
    smallest = shapely.area(shapely.oriented_envelope(shapely.multipoints(points)))
    np.testing.assert_allclose(found[:, 2] * found[:, 3], smallest, 0, 1e-9)
    grown = shapely.polygons(reference.corners(found + np.array([0, 0, 1e-6, 1e-6, 0])))
    assert shapely.covers(grown, shapely.multipoints(points)).all()


@pytest.mark.parametrize("wrap", [lambda run: run, helpers.compiled])
def test_rounding_does_not_choose_among_equally_small_boxes(wrap):
    rng = np.random.default_rng(0)
    points = reference.corners(rotated.random_boxes(rng, (2000,), 90)) + rng.normal(
        0, 2, (2000, 4, 2)
    )
    points = np.float32([[[50, 16], [49, 62], [33, 64], [28, 16]], *points.round()])
    expected = tf_roi.boxes_from_corners(points, **DEGREES)
    run = wrap(lambda points: tf_roi.boxes_from_corners(points, **DEGREES))
    np.testing.assert_allclose(run(points), expected, 0, 1e-3)
    for order in ([1, 2, 3, 0], [3, 2, 1, 0]):
        ious = tf_roi.box_iou(run(points[:, order]), expected, pairwise=False, **DEGREES)
        assert np.min(ious[expected[:, 2] * expected[:, 3] > 0.01]) > 0.999


def test_anchors_and_proposals():
    shapes = {"strides": [8], "sizes": [16], "aspect_ratios": [0.25, 1]}
    [anchors] = tf_roi.make_anchors([(1, 2)], angles=[0, 90], **shapes, **DEGREES)
    of_pixel = [[32, 8, 0], [32, 8, 90], [16, 16, 0], [16, 16, 90]]
    assert anchors.numpy().tolist() == [[x, 4, *own] for x in (4, 12) for own in of_pixel]
    scores = tf.range(8.0)[None]
    found = tf_roi.propose_boxes(
        [anchors], [tf.zeros([1, 1, 2, 20])], [scores], (8, 16), 8, **DEGREES
    )
    assert found.indices.numpy().tolist() == [
        [7, 5, 4, 3, 1, 0, -1, -1]
    ]  # A square turns into itself.
    np.testing.assert_allclose(found.boxes[0, 1], [12, 4, 32, 8, 90])


def test_ragged_and_labelled_boxes():
    boxes = tf.ragged.constant([[[2.0, 2, 3, 2, 30]], []])
    labelled = {"boxes": boxes.to_tensor(), "labels": [[4], [-1]]}
    maps = np.random.default_rng(0).standard_normal((2, 4, 4, 1), np.float32)
    crops = tf_roi.roi_align(maps, boxes, 2, **DEGREES).to_tensor()
    np.testing.assert_array_equal(tf_roi.roi_align(maps, labelled, 2, **DEGREES), crops)
    matches = tf_roi.match_boxes([[2, 2, 3, 2, 30]], boxes, thresholds=0.9, **DEGREES)
    assert matches.states.numpy().tolist() == [[1], [0]]
    assert tf_roi.encode_boxes(boxes, boxes, **DEGREES).to_list() == [[[0] * 5], []]


def test_corners_of_a_box_with_an_infinite_side_are_nan():
    assert np.isnan(tf_roi.box_corners([4, 8, np.inf, 8, 30], **DEGREES)).all()
