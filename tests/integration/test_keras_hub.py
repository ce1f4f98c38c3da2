"""Our drop-ins for KerasHub. The first run downloads KerasHub and an older Keras."""

import keras
import numpy as np
import pytest

from harness.peers.environments import keras_hub_folder
from tests.support import processes
from tf_roi.compat import keras_hub


def run_with_keras_hub(code, folder):
    return processes.run_python(code, folder, fresh=True, PYTHONPATH=str(keras_hub_folder()))


@pytest.mark.slow
def test_retinanet_gives_the_same_detections_and_loss(tmp_path):
    code = "from tests.support import retinanet; retinanet.main()"
    assert "the same" in run_with_keras_hub(code, tmp_path)


@pytest.mark.only_for("assignment", "sampling")
def test_d_fine_s_loss_and_attention_and_that_it_reloads(tmp_path):
    run_with_keras_hub("from tests.support import d_fine; d_fine.quick_checks()", tmp_path)
    code = """
        import sys, keras, numpy as np, tf_roi
        from unittest import mock
        from tf_roi.families.sampling import functions

        assert "keras_hub" not in sys.modules
        model = keras.saving.load_model(f"{sys.argv[1]}/model.keras")
        assert type(model) is tf_roi.compat.keras_hub.DFineObjectDetector
        truth = dict(np.load(f"{sys.argv[1]}/loss.npz"))
        images, loss = truth.pop("arr_0"), truth.pop("arr_1")
        with mock.patch.object(functions, "SAMPLE", wraps=functions.SAMPLE) as kernel:
            outputs = model(images)
        assert kernel.called
        np.testing.assert_allclose(model.compute_loss(images, truth, outputs), loss, 1e-6)
    """
    run_with_keras_hub(code, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "weights_presets_and_predictions",
        "denoising",
        "xla_and_mixed_precision",
        "it_learns",
        "the_callback_scores_it",
    ],
)
def test_d_fine(name, tmp_path):
    run_with_keras_hub(f"from tests.support import d_fine; d_fine.check_{name}()", tmp_path)


@pytest.mark.parametrize(("forces", "expected"), [(False, [3, -2, -1, -1]), (True, [3, -2, 5, -1])])
def test_label_encoder(forces, expected):
    anchors = np.float32([[0, 0, 4, 4], [0, 0, 4, 9], [10, 10, 20, 20], [30, 30, 40, 40]])
    generator = keras.layers.Lambda(lambda _: {"P3": anchors})
    generator.bounding_box_format = "xyxy"
    encoder = keras_hub.RetinaNetLabelEncoder(
        generator, "xyxy", box_matcher_force_match_for_each_col=forces
    )
    boxes = np.float32([[[0, 0, 4, 4], [10, 12, 12, 16], [-1] * 4]])
    deltas, classes = encoder(np.ones((1, 40, 40, 3)), boxes, np.float32([[3, 5, -1]]))
    assert classes.numpy().tolist() == [expected]
    np.testing.assert_allclose(deltas[0, 2], [-0.1, -0.4, np.log(0.4), np.log(0.2)], 1e-6)


def test_suppression_takes_an_iou_at_the_threshold():
    layer = keras_hub.NonMaxSuppression("xyxy", False, max_detections=3)
    layer = type(layer).from_config(layer.get_config())
    boxes = np.float32([[[0, 0, 4, 4], [0, 0, 4, 2], [9, 9, 10, 10]]])
    found = layer(boxes, np.float32([[[0.9, 0], [0, 0.8], [0.6, 0.7]]]))
    assert (found["labels"].numpy().tolist(), found["boxes"][0, 2, 0]) == ([[0, 1, -1]], -1)
