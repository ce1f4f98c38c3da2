"""What a new user tries works, or gets an error that says what to do."""

import inspect
import warnings

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.support import programs
from tests.support.programs import XYXY, assert_all_close

MAPS, BOXES = programs.inputs()
LAYOUT_LAYERS = {
    "RoIAlign": {"output_size": 2, **XYXY},
    "MultilevelRoIAlign": {"output_size": 2, "strides": [1], **XYXY},
    "RoIPool": {"output_size": 2, **XYXY},
    "MaxPoolWithMask": {},
    "MaxUnpool": {},
    "MaskPaster": XYXY,
    "AnchorGenerator": {"strides": [1], "sizes": [1], **XYXY},
    "BoxProposer": {"max_proposals": 1, **XYXY},
}


@pytest.mark.parametrize("name", LAYOUT_LAYERS)
def test_keras_set_to_channels_first(name, request):
    def layout(**given):
        return getattr(tf_roi.layers, name)(**LAYOUT_LAYERS[name], **given).get_config()[
            "data_format"
        ]

    request.addfinalizer(lambda: keras.config.set_image_data_format("channels_last"))
    keras.config.set_image_data_format("channels_first")
    with pytest.warns(UserWarning, match="data_format=None"):
        assert layout() == "channels_last"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert layout(data_format=None) == "channels_first"
        assert layout(data_format="channels_last") == "channels_last"


@pytest.mark.parametrize("function", [tf_roi.roi_align, tf_roi.roi_pool])
def test_keras_s_dict_of_boxes(function):
    labels = np.array([[4, -1, 0], [-1, -1, 2]])
    labelled = {"boxes": np.where(labels[..., None] < 0, np.nan, BOXES), "labels": labels}
    expected = function(MAPS, BOXES, 2, **XYXY) * (labels >= 0)[..., None, None, None]
    assert_all_close(function(MAPS, labelled, 2, **XYXY), expected, 0)
    ragged = {name: tf.RaggedTensor.from_tensor(x) for name, x in labelled.items()}
    assert_all_close(function(MAPS, ragged, 2, **XYXY).to_tensor(), expected, 0)


def test_keras_s_dict_in_layers():
    maps = keras.Input((None, None, 4))
    boxes = {"boxes": keras.Input((None, 4)), "labels": keras.Input((None,), dtype="int32")}
    crops = tf_roi.layers.RoIAlign(2, **XYXY)(maps, boxes)
    deltas = tf_roi.layers.BoxEncoder(**XYXY)(boxes, boxes["boxes"] + 1)
    assert crops.shape == (None, None, 2, 2, 4)
    model = keras.Model([maps, boxes], [crops, deltas])
    expected = (
        tf_roi.roi_align(MAPS, BOXES, 2, **XYXY),
        tf_roi.encode_boxes(BOXES, BOXES + 1, **XYXY),
    )
    assert_all_close(model([MAPS, {"boxes": BOXES, "labels": np.zeros((2, 3), "i")}]), expected)


@pytest.mark.parametrize("convert", [np.ndarray.tolist, np.asarray, tf.constant])
def test_a_list_of_each_image_s_boxes(convert):
    boxes = [convert(BOXES[0]), convert(BOXES[1, :1])]
    with pytest.raises(ValueError, match=r"tf\.ragged\.stack\(boxes\)"):
        tf_roi.roi_align(MAPS, boxes, 2, **XYXY)
    assert tf_roi.roi_align(MAPS, tf.ragged.stack(boxes), 2, **XYXY).row_lengths()[1] == 1


@pytest.mark.parametrize(
    ("layer", "call"),
    [
        ("RoIAlign", lambda x: tf_roi.roi_align(MAPS, x, 2, **XYXY)),
        (
            "MultilevelRoIAlign",
            lambda x: tf_roi.multilevel_roi_align([x], BOXES, 2, strides=[1], **XYXY),
        ),
        ("RoIPool", lambda x: tf_roi.roi_pool(x, BOXES, 2, **XYXY)),
        ("BoxEncoder", lambda x: tf_roi.encode_boxes(x, x, **XYXY)),
        ("BoxDecoder", lambda x: tf_roi.decode_boxes(x, x, **XYXY)),
        ("MaxPoolWithMask", tf_roi.max_pool_with_mask),
        ("MaxUnpool", lambda x: tf_roi.max_unpool(x, x, 2)),
        ("BoxIoU", lambda x: tf_roi.box_iou(x, x, **XYXY)),
        ("NonMaxSuppression", lambda x: tf_roi.non_max_suppression(x, x, 2, **XYXY)),
        ("BoxMatcher", lambda x: tf_roi.match_boxes(x, x, thresholds=0.5, **XYXY)),
        ("MatchSampler", lambda x: tf_roi.sample_matches(x, 2, seed=[0, 0])),
        ("MaskPaster", lambda x: tf_roi.paste_masks(x, x, 2, **XYXY)),
        ("BoxProposer", lambda x: tf_roi.propose_boxes([x], [x], [x], (2, 2), 2, **XYXY)),
    ],
)
def test_a_function_on_a_keras_input_names_its_layer(layer, call):
    assert hasattr(tf_roi.layers, layer)
    with pytest.raises(ValueError, match=rf"tf_roi\.layers\.{layer}$"):
        call(keras.Input((3, 4)))


@pytest.mark.parametrize(
    ("shape", "advice"),
    [
        ((3, 20), r"reshape them to \[3, 5, 4\] and pass anchors\[:, None\]"),
        ((3, 5, 4), r"anchors\[:, None\]"),
    ],
)
def test_deltas_for_each_class(shape, advice):
    with pytest.raises(ValueError, match=advice):
        tf_roi.decode_boxes(np.zeros(shape), BOXES[0], **XYXY)


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize(
    ("shape", "more"), [((6, 5), {}), ((2, 3, 5), {}), ((6, 5), {"boxes_per_image": [3, 3]})]
)
def test_five_columns_that_end_in_a_score(shape, more):
    boxes = np.concatenate([BOXES, np.full((2, 3, 1), 0.9)], -1).reshape(shape)
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match=r"a score.*an angle"):
        tf_roi.roi_align(MAPS, boxes, 2, **more, **XYXY)


def test_autograph_leaves_every_public_function_alone():
    """It cannot transform some of them, and would say so at length."""
    public = [
        getattr(module, name) for module in (tf_roi, tf_roi.compat) for name in module.__all__
    ]
    of_tensors = [
        x for x in public if inspect.isfunction(x) and "name" in inspect.signature(x).parameters
    ]
    assert tf_roi.make_anchors in of_tensors
    assert [x.__name__ for x in of_tensors if not hasattr(x, "autograph_info__")] == []
