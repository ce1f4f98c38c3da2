"""What both exporters promise of a file: its order, its names, and that it loads."""

import contextlib

import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

import tf_roi
from tests.support import programs, routes
from tests.support.programs import XYXY, assert_all_close
from tf_roi.core import forms
from tf_roi.litert import exporter
from tf_roi.onnx import conversion, optimizing

pytestmark = pytest.mark.only_for()

MAPS, BOXES = programs.inputs()


@pytest.fixture(autouse=True)
def _as_users_run_tf2onnx(monkeypatch):
    monkeypatch.delenv("TF2ONNX_CATCH_ERRORS")


def to_onnx(source, folder, specs, arrays):
    """Returns the names of the inputs and of the results, and the results, all in order."""
    tf_roi.onnx.export(source, folder / "model", specs)
    graph = onnx.load(folder / "model").graph
    names = [[x.name for x in ends] for ends in (graph.input, graph.output)]
    return *names, routes.run_onnx(folder / "model", arrays)


def to_litert(source, folder, specs, arrays, **quantizing):
    tf_roi.litert.export(source, folder / "model", specs, **quantizing)
    model = (folder / "model").read_bytes()
    interpreter = Interpreter(model_content=model)
    run = interpreter.get_signature_runner()

    def in_order(by_position, by_name):
        names = {x["index"]: name for name, x in by_name.items()}
        return [names[x["index"]] for x in by_position]

    return (
        in_order(interpreter.get_input_details(), run.get_input_details()),
        in_order(interpreter.get_output_details(), run.get_output_details()),
        routes.run_litert(model, arrays),
    )


each_exporter = pytest.mark.parametrize("export", [to_onnx, to_litert])


@each_exporter
def test_a_function_s_order(export, tmp_path):
    """Past ten, so that no order of text will do. One input is unused, and one is a result too."""

    def function(*inputs):
        return [x * 2 for x in inputs[:1:-1]] + [inputs[1]]

    arrays = [np.full(size, size, "f") for size in range(1, 13)]
    inputs, outputs, found = export(function, tmp_path, routes.specs_of(arrays), arrays)
    assert inputs == [f"input_{i}" for i in range(12)]
    assert outputs == [f"output_{i}" for i in range(11)]
    assert_all_close(found, function(*arrays))


@each_exporter
def test_a_model_s_names(export, tmp_path):
    scores = keras.Input(batch_shape=(2, 3), name="scores")
    proposals = keras.Input(batch_shape=BOXES.shape, name="proposals")
    model = keras.Model(
        [scores, proposals], tf_roi.layers.NonMaxSuppression(2, **XYXY)(proposals, scores)
    )
    arrays = [BOXES[..., 0], BOXES]
    inputs, outputs, found = export(model, tmp_path, None, arrays)
    assert inputs == ["scores", "proposals"]
    of_scores = "output_scores" if export is to_onnx else "scores"
    assert outputs == ["boxes", of_scores, "labels", "indices", "counts"]
    assert_all_close(found, model(arrays))


@each_exporter
def test_names_from_keys(export, tmp_path):
    def function(given):
        return {"pooled": tf_roi.max_pool_with_mask(given["maps"]), "a": {"b": given["boxes"] + 1}}

    specs = [{"maps": tf.TensorSpec(MAPS.shape), "boxes": tf.TensorSpec(BOXES.shape)}]
    inputs, outputs, found = export(function, tmp_path, specs, [BOXES, MAPS])
    assert (inputs, outputs) == (["boxes", "maps"], ["a_b", "pooled_0", "pooled_1"])
    assert_all_close(found, function({"maps": MAPS, "boxes": BOXES}))


def test_quantising_keeps_the_order(tmp_path):
    maps, boxes = (keras.Input(batch_shape=x.shape, name=n) for x, n in [(MAPS, "z"), (BOXES, "a")])
    model = keras.Model([maps, boxes], {"y": keras.layers.Conv2D(4, 1)(maps), "x": boxes + 1})
    given = {"quantize": "int8", "representative_dataset": [[MAPS, BOXES]]}
    inputs, outputs, found = to_litert(model, tmp_path, None, [MAPS, BOXES], **given)
    assert (inputs, outputs) == (["z", "a"], ["x", "y"])
    assert_all_close(found, model([MAPS, BOXES]), 0.1)


def _export_pool(path):
    tf_roi.onnx.export(tf_roi.max_pool_with_mask, path, [tf.TensorSpec(MAPS.shape)])


def test_a_failure_of_our_rewriter_is_reported(tmp_path, monkeypatch):
    def fail(node):
        raise KeyError("no such attribute")

    for op in forms.ALL_OPS:
        monkeypatch.setattr(op, "onnx", op.onnx and op.onnx._replace(rewrite=fail))
    with pytest.raises(ValueError, match=r"could not rewrite.*no such attribute"):
        _export_pool(tmp_path / "model")


def test_a_file_with_wrong_types_is_not_written(tmp_path, monkeypatch):
    """Only the full check finds it."""
    monkeypatch.setattr(conversion.Node, "constant", lambda node, *_: node.inputs[0])
    with pytest.raises(ValueError, match="not valid ONNX"):
        tf_roi.onnx.export(
            lambda x: tf.math.top_k(x, 2), tmp_path / "model", [tf.TensorSpec([3], tf.float64)]
        )
    assert not (tmp_path / "model").exists()


def test_a_file_that_onnx_runtime_cannot_load_is_not_written(tmp_path):
    def measure(boxes):
        return tf_roi.box_iou(boxes, boxes, mode="ciou", **XYXY)

    with pytest.raises(ValueError, match=r"cannot load.*Atan.*dtype 'float32'"):
        tf_roi.onnx.export(measure, tmp_path / "model", [tf.TensorSpec([2, 4], tf.float64)])
    assert not (tmp_path / "model").exists()


def test_a_file_that_litert_cannot_load_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(exporter, "_in_order", lambda model, *_: model[: len(model) // 2])
    with pytest.raises(ValueError, match="LiteRT cannot load"):
        tf_roi.litert.export(tf.sin, tmp_path / "model", [tf.TensorSpec([2])])
    assert not (tmp_path / "model").exists()


def test_onnx_without_its_own_operators(tmp_path):
    def function(maps, boxes):
        points = tf_roi.grid_sample(maps, boxes[..., :2], units="pixels")
        return points, tf_roi.roi_align(maps, boxes, 1, sampling_ratio=1, **XYXY)

    path, specs = tmp_path / "model", [tf.TensorSpec(x.shape) for x in (MAPS, BOXES)]
    tf_roi.onnx.export(function, path, specs, own_operators=False)
    assert not {"GridSample", "RoiAlign"} & {node.op_type for node in onnx.load(path).graph.node}
    assert_all_close(routes.run_onnx(path, [MAPS, BOXES]), function(MAPS, BOXES))


def test_onnx_is_simplified_as_far_as_by_tf2onnx_s_own_steps(tmp_path, monkeypatch):
    def function(maps):
        """The two loops have the same inputs, and must not be taken for one."""

        def loop(change):
            def body(x):
                return [tf.transpose(change(tf.transpose(x, [0, 3, 1, 2])), [0, 2, 3, 1])]

            return tf.while_loop(
                lambda x: tf.reduce_sum(x) < 1e9, body, [maps], maximum_iterations=3
            )

        return loop(tf.tanh) + loop(tf.sigmoid)

    def op_types():
        routes.assert_agrees(routes.onnx_runtime, tmp_path, function, [MAPS])
        nodes = conversion._all_nodes(onnx.load(tmp_path / "model.onnx").graph)
        return sorted(node.op_type for node in nodes)

    ours = op_types()
    assert "Transpose" not in ours
    monkeypatch.setattr(optimizing, "own_steps", contextlib.nullcontext)
    assert ours == op_types()
