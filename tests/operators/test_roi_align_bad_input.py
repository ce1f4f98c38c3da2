"""Bad input gets an error that names the cause."""

import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tf_roi._library import raw_ops

pytestmark = pytest.mark.usefixtures("cpu")

MAPS = np.ones((2, 4, 5, 3), np.float32)
BOX = [0.0, 0, 2, 2]
FLAT = {"boxes": [BOX] * 2}
EAGER_AND_TRACED = pytest.mark.parametrize("wrap", [lambda function: function, tf.function])


def align(**changes):
    arguments = {"features": MAPS, "boxes": [[BOX]] * 2, "output_size": 2, "box_format": "xyxy"}
    function = tf_roi.multilevel_roi_align if "strides" in changes else tf_roi.roi_align
    return function(**arguments | changes)


@EAGER_AND_TRACED
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": MAPS[0]}, r"features has shape \[4, 5, 3\].*rank 4"),
        ({"boxes": BOX}, r"boxes has shape \[4\]"),
        ({"boxes": 1.0}, r"boxes has shape \[\]"),
        ({"boxes": np.ones((2, 1, 5))}, r"boxes has shape \[2, 1, 5\]"),
        ({"boxes": np.ones((3, 1, 4))}, "batch size of features is 2"),
        ({"boxes": [BOX, [1.0]]}, "boxes is a list of parts with different lengths"),
        (FLAT, "2 images.*box_indices or boxes_per_image"),
        (FLAT | {"box_indices": [0]}, r"box_indices has shape \[1\].*\[2\]"),
        (FLAT | {"box_indices": [0, 1], "boxes_per_image": [1, 1]}, "at most one"),
        ({"box_indices": [0, 1]}, "box_indices must not be given"),
        ({"boxes": np.ones((2, 5)), "boxes_per_image": [1, 1]}, "boxes_per_image must not be"),
        (
            {"features": np.ones((4, 2, 2, 1)), "boxes": [BOX] * 8, "boxes_per_image": [2]},
            r"boxes_per_image has shape \[1\].*\[4\], with sum 8",
        ),
        ({"boxes": tf.ragged.constant([[BOX], []]), "box_indices": [0]}, "ragged boxes"),
        ({"boxes": tf.ragged.constant([BOX, BOX])}, r"must be \[B, None, 4\]"),
        ({"output_size": 0}, "output_size is 0.*1 to 4096"),
        ({"output_size": (2, 4097)}, r"output_size\[1\] is 4097"),
        ({"output_size": (2, 2, 2)}, r"\(height, width\)"),
        ({"spatial_scale": 0}, "spatial_scale is 0.*positive"),
        ({"spatial_scale": np.nan}, "spatial_scale is nan"),
        ({"spatial_scale": np.inf}, "spatial_scale is inf"),
        ({"sampling_ratio": 1025}, "sampling_ratio is 1025.*1024"),
        ({"sampling_ratio": -2}, "sampling_ratio is -2"),
        ({"mode": "mean"}, "mode is 'mean'.*avg, exact, max, onnx_max"),
        ({"box_format": "ltrb"}, "box_format is 'ltrb'.*xyxy"),
        ({"data_format": "NHWC"}, "data_format is 'NHWC'"),
        ({"features": [], "strides": []}, "strides is empty"),
        ({"features": [MAPS], "strides": [4, 8]}, "1 levels.*strides has 2"),
        ({"features": [MAPS], "strides": [-4]}, r"strides\[0\] is -4"),
        ({"features": {2: MAPS}, "strides": {3: 8}}, r"keys \[2\].*\[3\]"),
        ({"features": [MAPS, MAPS[:1]], "strides": [4, 8]}, r"features\[1\].*batch size"),
        ({"features": [MAPS, MAPS[..., :1]], "strides": [4, 8]}, r"features\[1\].*3 channels"),
        ({"features": [MAPS], "strides": [4], "levels": [0, 0]}, r"levels has shape \[2\]"),
        ({"features": [MAPS], "strides": [4], "canonical_size": 0}, "canonical_size is 0"),
    ],
)
def test_wrong_shape_or_setting(changes, message, wrap):
    with pytest.raises(ValueError, match=message):
        wrap(lambda: align(**changes))()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": MAPS.astype(np.int8)}, "features has type int8"),
        ({"features": [MAPS, MAPS.astype(np.float16)], "strides": [4, 8]}, "float32, float16"),
        ({"features": MAPS, "strides": [4, 8]}, "features must be a list"),
        ({"features": [MAPS], "strides": {2: 4}}, "features must be a dict"),
        ({"features": [MAPS], "strides": 4}, "strides is 4"),
        ({"boxes": np.ones((2, 1, 4), bool)}, "boxes has type bool"),
        (FLAT | {"box_indices": [0.5, 1.0]}, "box_indices has type float32"),
        ({"output_size": 2.5}, "output_size is 2.5"),
        ({"spatial_scale": "1"}, "spatial_scale is '1'"),
        ({"aligned": "no"}, "aligned is 'no'"),
    ],
)
def test_wrong_type(changes, message):
    with pytest.raises(TypeError, match=message):
        align(**changes)


@EAGER_AND_TRACED
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (FLAT | {"box_indices": [0, 2]}, r"box_indices\[1\] is 2.*\[0, 2\)"),
        (FLAT | {"box_indices": [-2, 0]}, r"box_indices\[0\] is -2"),
        (FLAT | {"box_indices": [2**32, 0]}, r"box_indices\[0\] is 4294967296"),
        ({"boxes": [[0.5, *BOX]]}, r"column 0 of boxes\[0\] is 0.5.*whole number"),
        ({"boxes": [[0, *BOX], [np.nan, *BOX]]}, r"column 0 of boxes\[1\] is nan"),
        ({"boxes": [[1e30, *BOX]]}, r"is 1e\+30"),
        (FLAT | {"boxes_per_image": [1, 2]}, "sums to 3.*boxes, 2"),
        (FLAT | {"boxes_per_image": [-1, 3]}, r"boxes_per_image\[0\] is -1"),
        (FLAT | {"boxes_per_image": [2**63 - 1] * 2}, r"boxes_per_image\[0\] is 922"),
        ({"boxes": np.ones((0, 4)), "boxes_per_image": [1, 0]}, r"boxes_per_image\[0\] is 1"),
        ({"boxes_per_image": [1, 2]}, r"boxes_per_image\[1\] is 2.*0 to 1"),
        ({"boxes": [[BOX], [[0, 0, np.nan, 1]]]}, r"boxes\[1, 0\] is \[0, 0, nan, 1\].*finite"),
        ({"boxes": [[[-np.inf, 0, 1, 1]], [BOX]]}, r"boxes\[0, 0\] is \[-inf"),
        ({"features": MAPS[..., :0], "boxes": [[[np.nan] * 4]] * 2}, "finite"),
        ({"features": MAPS[:, :0]}, r"boxes\[0, 0\] samples an empty map.*0 by 5"),
        ({"features": MAPS[:0], "boxes": [[0, *BOX]]}, r"\[0, 0\)"),
        ({"features": [MAPS], "strides": [4], "levels": [[0], [1]]}, r"levels\[1, 0\] is 1"),
        ({"boxes": tf.ragged.constant([[BOX[:3]], [[*BOX, 1]]])}, "must have 4 numbers"),
        (
            {
                "features": [MAPS],
                "strides": [4],
                "boxes": tf.ragged.constant([[BOX], []]),
                "levels": tf.ragged.constant([[], [0]]),
            },
            "one entry for each box",
        ),
    ],
)
def test_bad_data(changes, message, wrap):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        wrap(lambda: align(**changes))()


def test_wrong_shape_that_tracing_could_not_see():
    traced = tf.function(lambda boxes: align(boxes=boxes), input_signature=[tf.TensorSpec(None)])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"boxes has shape \[2, 3\]"):
        traced(tf.ones([2, 3]))


def test_result_too_large():
    with pytest.raises(tf.errors.ResourceExhaustedError):
        align(features=np.ones((1, 1, 1, 2**16)), boxes=np.ones((2**14, 4)), output_size=4096)


RAW = {
    "boxes": np.float32([BOX]),
    "box_indices": [],
    "boxes_per_image": [],
    "levels": [],
    "winners": [],
    "output_size": [2, 2],
    "box_format": "xyxy",
    "scales": ["1"],
    "min_areas": ["0"],
    "channels_first": False,
    "sampling_ratio": 0,
    "aligned": True,
    "mode": "avg",
}
RAW_GRADIENT = RAW | {
    "feature_shapes": [[1, 4, 5, 3]],
    "crops_gradient": np.ones((1, 2, 2, 3), "f"),
}
WINNERS = np.zeros((1, 2, 2, 3), np.int64)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"output_size": [2]}, "output_size has 1 sides"),
        ({"output_size": [2, -1]}, "side of -1"),
        ({"scales": ["x"]}, "no number"),
        ({"scales": ["nan"]}, "scale is nan"),
        ({"scales": ["1", "2"]}, "must agree"),
        ({"scales": [], "min_areas": []}, "must agree"),
        ({"min_areas": ["-1"]}, "min_area is -1"),
        ({"sampling_ratio": 2**40}, "sampling_ratio"),
        ({"box_format": "rel_"}, "box_format"),
        ({"mode": "min"}, "mode is 'min'"),
        ({"boxes": np.float64([BOX])}, "boxes must be float64 for"),
        ({"levels": [tf.constant([0])] * 2}, "at most one"),
        ({"winners": [WINNERS]}, "a mean has no winners"),
        ({"mode": "max"}, "needs winners"),
        ({"mode": "max", "winners": [WINNERS[..., :1]]}, "winners has shape"),
        ({"crops_gradient": np.ones((2, 2, 2, 3), "f")}, "gradient has shape"),
        ({"feature_shapes": [[1, -1, 5, 3]]}, "holds -1"),
        ({"feature_shapes": [[1, 4, 5]]}, "rank 4"),
        ({"feature_shapes": [4]}, "must be a vector"),
        ({"feature_shapes": [[1, 2**40, 5, 3]]}, "at most"),
    ],
)
def test_raw_gradient_op(changes, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        raw_ops.tf_roi_roi_align_grad(**RAW_GRADIENT | changes)


def test_raw_shape_whose_size_overflows():
    changes = {"feature_shapes": [[2**62, 2**20, 5, 3]], "box_indices": [tf.constant([0])]}
    with pytest.raises(tf.errors.ResourceExhaustedError, match="too large"):
        raw_ops.tf_roi_roi_align_grad(**RAW_GRADIENT | changes)


@pytest.mark.parametrize("winner", [-5, 2**31, 2**32 - 1, 2**62])
def test_raw_winner_that_names_no_sample(winner):
    changes = {"mode": "max", "winners": [WINNERS + winner]}
    assert not raw_ops.tf_roi_roi_align([MAPS[:1]], **RAW | changes).numpy().any()
    assert not raw_ops.tf_roi_roi_align_grad(**RAW_GRADIENT | changes)[0].numpy().any()
