"""D-FINE backbones with random weights, and images to learn. KerasHub must be on the path."""

import importlib
from typing import Any

import numpy as np

from harness import coco
from harness.boxes import random_boxes


def _backbone(size: int, stages: list[list[int]], width: int, **settings: Any) -> Any:
    """Each stage is its input, middle and output channels, blocks, layers and kernel size."""
    models = importlib.import_module("keras_hub.models")
    shared = {"image_shape": (size, size, 3), "out_features": ["stage3", "stage4"]}
    image_encoder = models.HGNetV2Backbone(
        stem_channels=[3, 16, 16],
        stackwise_stage_filters=stages,
        apply_downsample=[False, True, True, True],
        use_lightweight_conv_block=[False, False, True, True],
        depths=[stage[3] for stage in stages],
        hidden_sizes=[stage[2] for stage in stages],
        embedding_size=16,
        use_learnable_affine_block=True,
        hidden_act="relu",
        **shared,
    )
    return models.DFineBackbone(
        backbone=image_encoder,
        decoder_in_channels=[width] * 2,
        encoder_hidden_dim=width,
        hidden_dim=width,
        learn_initial_query=False,
        anchor_image_size=(size, size),
        feat_strides=[16, 32],
        num_feature_levels=2,
        encoder_in_channels=[stage[2] for stage in stages[2:]],
        encode_proj_layers=[1],
        num_attention_heads=width // 16,
        encoder_ffn_dim=4 * width,
        num_encoder_layers=1,
        hidden_expansion=0.34,
        depth_multiplier=0.5,
        eval_idx=-1,
        num_decoder_layers=3,
        decoder_attention_heads=width // 16,
        decoder_ffn_dim=4 * width,
        decoder_n_points=[6, 6],
        lqe_hidden_dim=width // 2,
        num_lqe_layers=2,
        **shared,
        **settings,
    )


def nano(size: int) -> Any:
    """With the sizes of D-FINE Nano, for COCO's classes."""
    stages = [
        [16, 16, 64, 1, 3, 3],
        [64, 32, 256, 1, 3, 3],
        [256, 64, 512, 2, 3, 5],
        [512, 128, 1024, 1, 3, 5],
    ]
    return _backbone(size, stages, 128, num_labels=80, num_queries=300, num_denoising=100)


def small(size: int, **settings: Any) -> Any:
    """For three classes, with 16 queries."""
    stages = [
        [16, 8, 16, 1, 1, 3],
        [16, 8, 32, 1, 1, 3],
        [32, 16, 32, 1, 1, 3],
        [32, 16, 64, 1, 1, 3],
    ]
    return _backbone(size, stages, 32, num_labels=3, num_queries=16, num_denoising=6, **settings)


def painted_images(count: int, size: int, objects: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Red, green and blue rectangles on noise, and Keras's dict of their xyxy boxes and colours."""
    rng = np.random.default_rng(0)
    images = rng.random((count, size, size, 3), np.float32) / 4
    boxes = random_boxes(rng, count * objects, (size, size), (size / 6, size / 2.5)).round()
    boxes, labels = boxes.reshape(count, objects, 4), rng.integers(3, size=(count, objects))
    for image, row in np.ndindex(count, objects):
        left, top, right, bottom = boxes[image, row].astype(int)
        images[image, top:bottom, left:right, labels[image, row]] += 0.75
    return images, {"boxes": boxes, "labels": labels.astype(np.int32)}


def as_keras_hub_needs(truth: dict[str, np.ndarray], size: int) -> dict[str, np.ndarray]:
    """Its loss takes rel_center_xywh, whatever format it is told."""
    low, high = np.split(truth["boxes"] / size, 2, -1)
    return truth | {"boxes": np.concatenate([(low + high) / 2, high - low], -1)}


def repeated(images: np.ndarray, truth: dict[str, np.ndarray], steps: int) -> Any:
    """A data set of that one batch."""
    return (
        importlib.import_module("tensorflow")
        .data.Dataset.from_tensors((images, truth))
        .repeat(steps)
    )


def learn(kind: Any, steps: int, true_boxes: Any = lambda truth, size: truth) -> float:
    """Trains a small detector of that class on eight images, and returns its AP50 on them."""
    keras, size = importlib.import_module("keras"), 96
    keras.utils.set_random_seed(0)
    images, truth = painted_images(8, size, 3)
    model = kind(small(size), 3, "xyxy")
    for layer in model._flatten_layers():
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.9  # Keras's 0.99 lags behind so short a training.
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - 20, warmup_target=2e-3, warmup_steps=20
    )
    model.compile(keras.optimizers.Adam(rate, global_clipnorm=1))
    model.fit(repeated(images, true_boxes(truth, size), steps), shuffle=False, verbose=0)
    return _ap50(model(images), as_keras_hub_needs(truth, size))


def _ap50(outputs: dict[str, Any], truth: dict[str, np.ndarray]) -> float:
    """By pycocotools. Each query is one detection, of its best class."""
    from pycocotools.cocoeval import COCOeval

    def loaded(boxes: np.ndarray, **fields: np.ndarray) -> Any:
        xywh = np.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., 2:]], -1)
        return coco.load(coco.dataset({"boxes": xywh} | fields, [0, 1, 2]))

    logits, boxes = np.asarray(outputs["logits"]), np.asarray(outputs["pred_boxes"])
    evaluation = COCOeval(
        loaded(truth["boxes"], labels=truth["labels"].astype(int)),
        loaded(boxes, labels=logits.argmax(-1), scores=logits.max(-1)),
        "bbox",
    )
    return float(coco.run(evaluation).stats[1])
