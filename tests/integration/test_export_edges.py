"""Inputs and set-ups at which an export once gave another number, or hid why it failed."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from tests.support import helpers, keras_helpers, processes, programs, routes
from tests.support.programs import XYXY, assert_all_close, with_gradient

RAMP = helpers.ramp(8, 8) - 20


def align_model():
    inputs = [keras.Input((8, 8, 1)), keras.Input((None, 4))]
    return keras.Model(inputs, tf_roi.layers.RoIAlign(2, **XYXY)(*inputs))


def test_bfloat16_is_refused(tmp_path):
    with keras_helpers.dtype_policy("mixed_bfloat16"):
        model = align_model()
    with pytest.raises(ValueError, match=r"bfloat16.*dtype policy 'float32'"):
        tf_roi.onnx.export(model, tmp_path / "model.onnx")


def test_keras_s_own_onnx_exporter_names_ours(tmp_path):
    model = align_model()
    model([RAMP, np.ones((1, 1, 4))])
    with pytest.raises(ValueError, match=r"tf_roi\.onnx\.export"):
        model.export(tmp_path / "model.onnx", format="onnx", verbose=False)
    assert not (tmp_path / "model.onnx").exists()


def test_tf2onnx_s_reason_is_shown(tmp_path):
    def function(values):
        return tf.raw_ops.ReverseV2(tensor=values, axis=[tf.rank(values) - tf.size(values)])

    with pytest.raises(ValueError, match=r"could not convert.*ReverseV2.*must be Const"):
        tf_roi.onnx.export(function, tmp_path / "model.onnx", [tf.TensorSpec([None, None])])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("count", [0, 2])
@pytest.mark.only_for("roi_align", "max_pool")
def test_onnx_of_crop_pool_and_unpool(count, dtype, tmp_path):
    def run(maps, boxes):
        crops = tf_roi.roi_align(maps, boxes, 4, sampling_ratio=1, **XYXY)
        return tf_roi.max_unpool(*tf_roi.max_pool_with_mask(crops), 4)

    arrays = [RAMP.astype(dtype), np.tile([0.3, 1, 6, 7.1], (count, 1)).astype(dtype)]
    routes.assert_agrees(routes.onnx_runtime, tmp_path, run, arrays)


def test_onnx_of_no_masks_that_are_one_cell_wide(tmp_path):
    def paste(masks, boxes):
        return tf_roi.paste_masks(masks, boxes, (6, 11), **XYXY)

    arrays = [np.zeros((2, 0, 9, 1), "f"), np.zeros((2, 0, 4), "f")]
    routes.assert_agrees(routes.onnx_runtime, tmp_path, paste, arrays)


@pytest.mark.parametrize("route", [routes.onnx_runtime, routes.litert])
@pytest.mark.only_for("box_coder", "overlap")
def test_a_box_without_leading_dimensions(route, tmp_path):
    def measure_and_code(box, other):
        rotated = {"box_format": "center_xywhr_deg_ccw", "swap_edges": True, "anchor_frame": True}
        deltas = tf_roi.encode_boxes(box, other, **rotated)
        ciou = tf_roi.box_iou(box[:4], other[:4], mode="ciou", pairwise=False, **XYXY)
        return ciou, deltas, tf_roi.decode_boxes(deltas, other, **rotated)

    arrays = list(np.float32([[1, 2, 5, 7, 80], [2, 2, 9, 4, 10]]))
    routes.assert_agrees(route, tmp_path, measure_and_code, arrays)


@pytest.mark.parametrize("dtype", ["float64", "int32", "int64"])
def test_onnx_compares_wide_numbers_exactly(dtype, tmp_path):
    def compare(values):
        return values < values[1], values > values[1], *tf.math.top_k(values, 2)

    values = np.array([0, 1, 2], dtype) + 2**30
    routes.assert_agrees(routes.onnx_runtime, tmp_path, compare, [values], tolerance=0)


@pytest.mark.only_for("roi_align")
def test_onnx_of_a_loop_with_a_fixed_length(tmp_path):
    def crop(scan, boxes):
        return tf_roi.roi_align(scan, boxes, 2, box_format="xyzxyz", sampling_ratio=3)

    arrays = [RAMP.reshape(1, 4, 4, 4, 1), np.float32([[0.3, 1, 0, 3, 3.1, 2]])]
    routes.assert_agrees(routes.onnx_runtime, tmp_path, crop, arrays)


@pytest.mark.parametrize("route", [routes.xla, routes.litert, routes.onnx_runtime])
@pytest.mark.only_for("corners")
def test_nan_among_corners_stays(route, tmp_path):
    def both_kinds(corners):
        return [
            tf_roi.boxes_from_corners(corners, box_format=x)
            for x in ("xyxy", "center_xywhr_deg_cw")
        ]

    corners = np.float32([[0, 0], [4, 0], [np.nan, 2], [0, 2]])
    corners = np.stack([np.roll(corners, shift, 0) for shift in range(4)])
    upright, turned = routes.assert_agrees(route, tmp_path, both_kinds, [corners])
    np.testing.assert_array_equal(upright, [[np.nan, 0, np.nan, 2]] * 4)
    assert np.isnan(turned).all()


@pytest.mark.only_for("box_coder", "suppression")
def test_litert_s_logarithm_of_infinity_and_of_nan(tmp_path):
    def with_logarithms(boxes, threshold):
        logits = tf.fill([2], 100.0) + boxes[:, 1]
        found = tf_roi.non_max_suppression(
            tf.ones_like(boxes), logits, 2, score_threshold=threshold[0], from_logits=True, **XYXY
        )
        return tf_roi.encode_boxes(boxes, [[0, 0, 1, 1]], **XYXY), found.indices

    arrays = [np.float32([[0, 0, np.inf, 1], [0, 0, 1, np.nan]]), np.ones(1, "f")]
    deltas, kept = routes.assert_agrees(routes.litert, tmp_path, with_logarithms, arrays)
    np.testing.assert_array_equal(deltas[:, 2:], [[np.inf, 0], [0, np.nan]])
    assert kept.numpy().tolist() == [-1, -1]


@pytest.mark.parametrize("best_class_only", [False, True])
@pytest.mark.only_for("suppression")
def test_litert_keeps_a_score_of_minus_infinity(best_class_only, tmp_path):
    def suppress(boxes, scores):
        return tf_roi.non_max_suppression(boxes, scores, 3, best_class_only=best_class_only, **XYXY)

    arrays = [np.zeros((3, 4), "f"), np.float32([[0.5], [-np.inf], [np.finfo("f").min]])]
    found = routes.assert_agrees(routes.litert, tmp_path, suppress, arrays)
    assert found[3].numpy().tolist() == [0, 2, 1]


@pytest.mark.parametrize("route", [routes.onnx_runtime, routes.stock])
def test_no_result_where_no_window_fits(route, tmp_path):
    values, indices = route(tmp_path, tf_roi.max_pool_with_mask, [np.ones((1, 4, 1, 3), "f")])
    assert values.shape == indices.shape == (1, 2, 0, 3)


def test_onnx_s_roi_pool_gives_nan_for_a_box_past_its_limit(tmp_path):
    def pool(maps, boxes):
        return tf_roi.roi_pool(maps, boxes, 1, **XYXY)

    boxes = np.float32([[0, 0, 8e6, 8e6], [0, 0, 1e10, 1e10], [-1e10, 0, 8, 8]])
    [crops] = routes.onnx_runtime(tmp_path, pool, [RAMP, boxes])
    np.testing.assert_array_equal(crops.ravel(), [RAMP.max(), np.nan, np.nan])


def test_onnx_gives_nan_for_a_box_past_its_limit(tmp_path):
    boxes = np.float32([[[0, 0, side, side] for side in (1000, 5000, 1e5)]])
    model = align_model()
    tf_roi.onnx.export(model, tmp_path / "model.onnx")
    [crops] = routes.run_onnx(tmp_path / "model.onnx", [RAMP, boxes])
    np.testing.assert_allclose(crops[0, 0], model([RAMP, boxes])[0, 0], 1e-4)
    assert np.isnan(crops[0, 1:]).all()


@pytest.mark.parametrize("sampling_ratio", [0, 3])
@pytest.mark.parametrize("mode", ["max", "avg"])
@pytest.mark.only_for("roi_align")
def test_huge_boxes_in_stock_ops(mode, sampling_ratio):
    """The last has its middle sample on the map, a third of a pixel from where float32 puts it."""
    boxes = [[-1e9, -1e9, 8, 8], [-3e7, 2.2, 7e7, 5.1], [-4000003.5, 1, 4000010.75, 7]]

    def crop():
        settings = {"mode": mode, "sampling_ratio": sampling_ratio, "spatial_scale": 0.7}
        return tf_roi.roi_align(RAMP + 21, boxes, 3, **settings, **XYXY)

    expected = crop()
    with tf_roi.portable():
        np.testing.assert_allclose(crop(), expected, 2e-4, 1e-30)
        assert np.isnan(tf_roi.roi_align(RAMP, [[-1e12, 0, 8, 8]], 1, mode=mode, **XYXY))


def test_stock_pooling_takes_a_step_for_each_pixel_at_most(monkeypatch):
    steps, keep = [], tf_roi.core.maths.tensors.keep_first_maximum
    monkeypatch.setattr(
        tf_roi.core.maths.tensors, "keep_first_maximum", lambda *x: steps.append(1) or keep(*x)
    )
    expected = tf_roi.max_pool_with_mask(RAMP, 50, strides=1, padding="same")
    with tf_roi.portable():
        assert_all_close(tf_roi.max_pool_with_mask(RAMP, 50, strides=1, padding="same"), expected)
    assert len(steps) == 64


def test_no_stock_tensor_grows_as_boxes_times_images():
    maps = tf.reshape(tf.range(1000.0), [1000, 1, 1, 1])
    counts = np.random.default_rng(0).multinomial(2000, [0.001] * 1000)

    @tf.function(autograph=False)
    def crop(counts):
        return tf_roi.roi_align(
            maps, [[0, 0, 1, 1]] * 2000, 1, boxes_per_image=counts, sampling_ratio=1, **XYXY
        )

    with tf_roi.portable():
        assert crop(counts).numpy().ravel().tolist() == np.repeat(np.arange(1000), counts).tolist()
        graph = crop.get_concrete_function(counts).graph
    assert (
        max(x.shape.num_elements() or 0 for op in graph.get_operations() for x in op.outputs) < 1e5
    )


@pytest.mark.only_for
def test_portable_reaches_the_replicas_of_a_strategy():
    code = """
        import keras, numpy as np, tensorflow as tf
        from tests.support import distributed
        strategy = distributed.strategy_of("mirrored")
        import tf_roi
        from tf_roi.core import forms
        with strategy.scope():
            model = keras.Sequential([keras.Input((4, 4, 1)), keras.layers.Lambda(
                lambda x: x * 0 + float(forms.is_exporting()))])
        def seen():
            in_function = tf.function(lambda: strategy.run(forms.is_exporting))
            found = [strategy.run(forms.is_exporting), in_function()]
            found = [x for own in found for x in strategy.experimental_local_results(own)]
            found.append(model.predict(np.ones((2, 4, 4, 1)), verbose=0))
            return {bool(np.all(x)) for x in found}
        with tf_roi.portable():
            print(seen())
        print(seen())
    """
    assert processes.run_python(code).split() == ["{True}", "{False}"]


@pytest.mark.only_for("roi_align")
def test_stock_gradient_under_xla_of_boxes_that_depend_on_data():
    maps, boxes = programs.inputs(3, 2, (8, 8))

    def crop(maps, keep):
        rows, images = (tf.boolean_mask(x, keep) for x in (boxes.reshape(6, 4), [0, 1, 2, 2, 1, 0]))
        return tf_roi.roi_align(maps, rows, 2, box_indices=images, sampling_ratio=2, **XYXY)

    program = helpers.compiled(with_gradient(crop))
    for kept in (0, 1, 2, 3, 6):
        inputs = tf.constant(maps[..., :2]), tf.range(6) >= 6 - kept
        expected = with_gradient(crop)(*inputs)
        with tf_roi.portable():
            assert_all_close(program(*inputs), expected)


@pytest.mark.only_for("roi_align")
def test_adaptive_crops_compile_in_stock_ops_for_an_unknown_number_of_boxes(tmp_path):
    def crop(maps, boxes, counts):
        return tf_roi.roi_align(maps, boxes, 2, boxes_per_image=counts, **XYXY)

    maps, boxes = programs.inputs()
    routes.assert_agrees(routes.xla, tmp_path, crop, [maps, boxes.reshape(6, 4), np.int64([4, 2])])


def test_litert_decodes_a_delta_of_nan_to_nan(tmp_path):
    def decode(deltas):
        return tf_roi.decode_boxes(deltas, [[0, 0, 4, 4]], **XYXY)

    routes.assert_agrees(routes.litert, tmp_path, decode, [np.float32([[0, 0, np.nan, 0]])])
