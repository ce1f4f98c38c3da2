"""Points, distances and task-aligned assignment, against plain NumPy."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.reference import anchor_free
from tests.reference.boxes import ALL_FORMATS, ROTATED_FORMATS, from_xyxy
from tests.support import routes
from tests.support.helpers import compiled

XYXY = {"box_format": "xyxy"}


def random_boxes(rng, shape, box_format, centers=None, sides=(4, 50)):
    """As the reference takes them."""
    centers = rng.uniform(0, 96, (*shape, 2)) if centers is None else centers
    sizes = rng.uniform(*sides, (*shape, 2))
    if box_format in ROTATED_FORMATS:
        return np.concatenate([centers, sizes, rng.uniform(-200, 200, (*shape, 1))], -1)
    return np.concatenate([centers - sizes / 2, centers + sizes / 2], -1)


@pytest.mark.parametrize("offset", [0.5, 0])
def test_points_go_level_by_level_and_row_by_row(offset):
    sizes, strides = {"p4": (1, 2), "p3": (2, 3)}, {"p4": 16, "p3": 7.5}
    expected = [
        [(x + offset) * strides[key], (y + offset) * strides[key], strides[key]]
        for key in ("p3", "p4")
        for y, x in np.ndindex(sizes[key])
    ]
    found = tf_roi.make_points(sizes, strides=strides, offset=offset)
    np.testing.assert_array_equal(np.hstack(found), np.float32(expected), strict=True)

    layer = tf_roi.layers.PointGenerator(
        strides=strides, offset=offset, data_format="channels_first"
    )
    specs = [{key: tf.TensorSpec([1, 5, None, None]) for key in sizes}]
    maps = {key: tf.zeros([1, 5, *size]) for key, size in sizes.items()}
    for compiles in (False, True):
        found = tf.function(layer, specs, jit_compile=compiles)(maps)
        np.testing.assert_array_equal(np.hstack(found), expected)


@pytest.mark.parametrize("box_format", ALL_FORMATS + ROTATED_FORMATS)
def test_distances_are_to_the_sides_and_decode_to_the_box(box_format, device):
    rng = np.random.default_rng(0)
    plain, points = random_boxes(rng, (3, 1), box_format), rng.uniform(0, 96, (7, 2))
    boxes = from_xyxy(plain, box_format)
    found = tf_roi.encode_distances(boxes, points, box_format=box_format)
    np.testing.assert_allclose(found[..., :4], anchor_free.distances(plain, points), atol=1e-12)
    assert np.all(found[..., 4:] == boxes[..., 4:])
    decoded = tf_roi.decode_distances(found[:, :1], points[:1], box_format=box_format)
    np.testing.assert_allclose(decoded, boxes, atol=1e-12)
    everywhere = tf_roi.decode_distances(found[0, 0], points, box_format=box_format)
    assert everywhere.shape == (7, boxes.shape[-1])


def scene(box_format="xyxy", most_boxes=12, seed=0):
    """Three images: a full one, one with padding between its boxes, and one with none."""
    rng = np.random.default_rng(seed)
    points = np.float64(tf_roi.make_points([(24, 23), (5, 5)], strides=[4, 20]).points)
    rows = 3, len(points)
    predicted = random_boxes(rng, rows, box_format, points + rng.normal(0, 3, (*rows, 2)))
    boxes = random_boxes(rng, (3, most_boxes), box_format, sides=(2, 80))
    labels = rng.integers(0, 5, (3, most_boxes))
    labels[1, ::2] = labels[2] = -1
    boxes[labels < 0] = np.nan
    return points, rng.random((*rows, 5)), predicted, boxes, labels


def assert_matches(found, points, *batch, tolerance=1e-7, **settings):
    images = [anchor_free.match_points(points, *x, **settings) for x in zip(*batch, strict=True)]
    indices, states, qualities = np.stack(images, 1)
    np.testing.assert_array_equal(found.states, states)
    np.testing.assert_array_equal(found.indices, indices)
    np.testing.assert_allclose(found.qualities, qualities, atol=tolerance)


@pytest.mark.parametrize(
    ("box_format", "most_boxes", "settings"),
    [
        ("xyxy", 12, {}),
        ("center_yxhw", 200, {"top_k": 3}),  # They take two turns.
        ("xywh", 5, {"top_k": 300, "iou_mode": "giou", "alpha": 1, "beta": 0}),
        ("center_xywhr_rad_cw", 12, {}),
        ("center_xywhr_deg_ccw", 4, {"iou_mode": "iou", "alpha": 0, "beta": 1.5}),
    ],
)
def test_matches_are_the_paper_s(box_format, most_boxes, settings, device):
    points, scores, predicted, boxes, labels = given = scene(box_format, most_boxes)
    in_format = from_xyxy(predicted, box_format), from_xyxy(boxes, box_format)
    found = tf_roi.match_points(
        points, scores, *in_format, labels, box_format=box_format, **settings
    )
    assert np.sum(found.states) >= 40
    default = {"iou_mode": "probiou" if box_format in ROTATED_FORMATS else "ciou"}
    assert_matches(found, *given, **default | settings)


def test_points_may_come_in_any_order():
    points, scores, predicted, *truth = scene()
    order = np.random.default_rng(0).permutation(len(points))
    given = points[order], scores[:, order], predicted[:, order], *truth
    assert_matches(tf_roi.match_points(*given, **XYXY), *given, iou_mode="ciou")


@pytest.mark.parametrize("form", ["eager", "xla", "stock"])
def test_ties_go_to_the_lower_point_and_the_first_box(form):
    """Equal boxes in several turns, and a larger one that comes first in them but overlaps less."""
    points = np.float32([[x, 1] for x in range(300)])
    boxes = np.float32([[[100, 0, 400, 2]] * 600 + [[100, 0, 999, 2]]])
    labels = np.zeros((1, 601), int)
    labels[0, :7] = -1
    given = points, np.full((1, 300, 1), 0.25, "f"), boxes[:, :300], boxes, labels

    def match(*tensors):
        return tf_roi.match_points(*tensors, top_k=150, **XYXY)

    found = {"eager": match, "xla": compiled(match), "stock": tf_roi.portable()(match)}[form](
        *given
    )
    assert np.flatnonzero(found.states).tolist() == list(range(101, 251))  # 100 is on the side.
    assert set(found.indices[0, 101:251].numpy()) == {7}


def test_padded_ragged_logits_and_keras_s_dict_agree():
    points, scores, predicted, boxes, labels = scene()
    expected = tf_roi.match_points(points, scores, predicted, boxes, labels, **XYXY)
    ragged = [tf.RaggedTensor.from_tensor(x, [12, 12, 0]) for x in (boxes, labels)]
    logits = np.log(scores / (1 - scores))
    for truth in [ragged, [{"boxes": boxes, "labels": np.float32(labels)}]]:
        found = tf_roi.match_points(points, logits, predicted, *truth, from_logits=True, **XYXY)
        for own, wanted in zip(found, expected, strict=True):
            np.testing.assert_allclose(own, wanted, atol=1e-12)


@pytest.mark.parametrize("route", [routes.stock, routes.litert])
def test_an_infinite_position_gives_nan_at_any_angle(route, tmp_path):
    """LiteRT's cosine of a right angle is 0, and TensorFlow's is not."""

    def both_ways(numbers, points):
        own = {"box_format": "center_xywhr_rad_cw"}
        distances = tf_roi.encode_distances(numbers[:, None], points, **own)
        return distances[:, :, :4], tf_roi.decode_distances(numbers, points[0], **own)[:, :2]

    numbers = np.float32([[2, np.inf, 4, 6, x] for x in (0.3, np.pi, -1.5 * np.pi)])
    arrays = [numbers, np.float32([[1, 1], [-np.inf, 1]])]
    assert all(np.isnan(x).all() for x in routes.assert_agrees(route, tmp_path, both_ways, arrays))


def test_what_is_not_finite_is_never_matched():
    points, scores, predicted, boxes, labels = scene()
    taken = np.flatnonzero(tf_roi.match_points(*scene(), **XYXY).states[0])
    points[taken[0], 0], points[taken[1], 1], predicted[0, taken[2], 2] = np.nan, np.inf, np.inf
    scores[0, taken[3]], scores[0, taken[4]], boxes[0, 0, 2] = np.nan, np.inf, np.inf
    found = tf_roi.match_points(points, scores, predicted, boxes, labels, **XYXY)
    points, scores, predicted, boxes, labels = scene()
    points[taken[:2]], scores[0, taken[2:5]], labels[0, 0] = -1000, 0, -1
    assert_matches(found, points, scores, predicted, boxes, labels, iou_mode="ciou")


def test_a_bad_label_makes_its_image_ignored_where_nothing_can_raise():
    *given, labels = scene()
    labels[1, 1] = 5
    found = compiled(lambda *x: tf_roi.match_points(*x, **XYXY))(*given, labels)
    assert [set(x) for x in found.states.numpy()] == [{0, 1}, {-1}, {0}]
    assert not np.any(found.qualities[1])


def test_the_layer_compiles_in_mixed_precision_and_gives_no_gradient():
    points, scores, predicted, boxes, labels = map(tf.constant, scene())
    points, predicted, boxes = (tf.cast(x, "float32") for x in (points, predicted, boxes))
    scores = tf.cast(scores, "bfloat16")
    layer = tf_roi.layers.PointMatcher(dtype="mixed_bfloat16", **XYXY)

    def match(scores, predicted):
        with tf.GradientTape() as tape:
            tape.watch([scores, predicted])
            found = layer(points, scores, predicted, boxes, labels)
        assert tape.gradient(found.qualities, [scores, predicted]) == [None, None]
        return found

    given = [np.float64(x) for x in (points, scores, predicted, boxes)]
    found = compiled(match)(scores, predicted)
    assert found.qualities.dtype == tf.float32
    assert_matches(found, *given, labels.numpy(), tolerance=1e-5, iou_mode="ciou")


@pytest.mark.parametrize("shape", [(0, 6, 2), (2, 0, 2), (2, 6, 0)])
def test_no_images_points_or_boxes(shape, tmp_path):
    images, length, count = shape
    given = [np.ones(x, "f") for x in [(length, 2), (images, length, 3), (images, length, 4)]]
    given += [np.tile(np.float32([0, 0, 2, 2]), (images, count, 1)), np.zeros(shape[::2], int)]

    def match(*tensors):
        return tf_roi.match_points(*tensors, **XYXY)

    tf_roi.onnx.export(match, tmp_path / "model.onnx", routes.specs_of(given))
    exported = routes.run_onnx(tmp_path / "model.onnx", given)
    unknown_sizes = [route(tmp_path, match, given) for route in (routes.stock, routes.xla)]
    for found in (match(*given), exported, *unknown_sizes):
        assert [(x.shape, np.any(x)) for x in found] == [((images, length), False)] * 3


def test_the_functions_name_their_layers():
    boxes = keras.Input((6, 4))
    with pytest.raises(ValueError, match=r"tf_roi\.layers\.DistanceDecoder"):
        tf_roi.decode_distances(boxes, [0, 0], **XYXY)
    with pytest.raises(ValueError, match=r"tf_roi\.layers\.PointMatcher"):
        tf_roi.match_points(np.ones((6, 2)), boxes, boxes, boxes, [[0] * 6], **XYXY)
