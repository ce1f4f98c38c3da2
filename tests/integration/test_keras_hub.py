"""Our two layers in KerasHub's RetinaNet. The first run downloads KerasHub and an older Keras."""

import keras
import numpy as np
import pytest

from harness.peers.environments import keras_hub_folder
from tests.support import processes
from tf_roi.compat import keras_hub


@pytest.mark.slow
def test_retinanet_gives_the_same_detections_and_loss(tmp_path):
    code = "from tests.support import retinanet; retinanet.main()"
    output = processes.run_python(code, tmp_path, fresh=True, PYTHONPATH=str(keras_hub_folder()))
    assert "the same" in output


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
