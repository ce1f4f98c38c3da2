"""encode_masks, against pycocotools' encoding of what paste_masks gives."""

import numpy as np
import pytest
import tensorflow as tf
from pycocotools import mask as run_lengths

import tf_roi
from tests.cases.scoring import encoded
from tests.draws import Draw

XYXY = {"box_format": "xyxy"}


@pytest.mark.vector_loops
@pytest.mark.parametrize("seed", range(30))
def test_it_equals_the_encoding_of_the_planes(seed):
    """Masks of few values put many pixels on the threshold. Noisy ones need a second try."""
    draw = Draw(seed)
    box_format, size = draw.box_format("upright"), draw.one_of((1, 1), (5, 9), (90, 71), (3, 300))
    shape = (2, 6, *draw.one_of((1, 1), (2, 7), (28, 28), (60, 50)))
    masks = draw.rng.integers(0, 3, shape) / 2 if draw.chance() else draw.rng.random(shape)
    scale = 1 if box_format.startswith("rel_") else max(size) / 8
    given = (
        masks.astype(draw.real()),
        draw.boxes(box_format, shape[:2], draw.chance()) * scale,
        size,
    )
    settings = {"box_format": box_format, "threshold": draw.one_of(0.5, 0.5, 0.5, 0, 1, 0.3)}
    expected = encoded(tf_roi.paste_masks(*given, **settings).numpy())
    assert tf_roi.encode_masks(*given, **settings) == expected


def test_forms_of_the_boxes():
    masks, boxes = (
        np.random.default_rng(0).random((2, 3, 4, 4)),
        Draw(0).boxes("xyxy", (2, 3), False),
    )
    whole, counts = encoded(tf_roi.paste_masks(masks, boxes, 9, **XYXY).numpy()), [0, 2]
    assert tf_roi.encode_masks(masks[1], boxes[1], tf.constant([9, 9]), **XYXY) == whole[1]
    assert tf_roi.encode_masks(masks[0, :0], boxes[0, :0], (tf.constant(9), 9), **XYXY) == []
    boxes[0] = np.nan
    expected = [[], whole[1][:2]]
    assert tf_roi.encode_masks(masks, boxes, 9, boxes_per_image=counts, **XYXY) == expected
    ragged = (tf.RaggedTensor.from_tensor(x, counts) for x in (masks, boxes))
    assert tf_roi.encode_masks(*ragged, 9, **XYXY) == expected


def test_a_huge_image_costs_nothing():
    """Its planes would take 4 TB."""
    boxes = np.tile([64_000, 100, 64_010, 120], (1000, 1))
    masks = tf_roi.encode_masks(np.ones((1000, 20, 10)), boxes, 65_000, **XYXY)
    assert run_lengths.area(masks[-1]) == 200
    assert run_lengths.toBbox(masks[-1]).tolist() == [64_000, 100, 10, 20]


def test_tracing_is_refused():
    with pytest.raises(ValueError, match="cannot be traced"):
        tf.function(
            lambda: tf_roi.encode_masks([[[1]]], [[0, 0, 1, 1]], 4, **XYXY), autograph=False
        )()
