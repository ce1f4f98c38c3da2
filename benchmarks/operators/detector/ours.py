"""tf_roi, called through its public functions, with torchvision's settings."""

from typing import Any

import tensorflow as tf

import tf_roi
from benchmarks.operators import detector
from benchmarks.operators.detector import program
from benchmarks.tasks import Variant

_XYXY: dict[str, Any] = {"box_format": "xyxy"}


class Steps(program.Steps):
    def anchors(self) -> Any:
        sizes = [8 * stride for stride in detector.STRIDES]
        return tf_roi.make_anchors(
            detector.MAP_SIZES,
            strides=detector.STRIDES,
            sizes=sizes,
            offset=0,
            rounded=True,
            **_XYXY,
        )

    def propose(self, anchors: Any, deltas: Any, logits: Any, count: int) -> tuple[Any, Any]:
        found = tf_roi.propose_boxes(
            anchors, deltas, logits, detector.IMAGE_SIZE, count, max_per_level=count, **_XYXY
        )
        return found.boxes, found.counts

    def match(self, anchors: Any, boxes: Any, thresholds: Any, keep_best: bool) -> tuple[Any, Any]:
        return tf_roi.match_boxes(
            anchors, boxes, thresholds=thresholds, keep_best=keep_best, **_XYXY
        )[:2]

    def sample(self, states: Any, count: int, share: float, seed: Any) -> tuple[Any, Any]:
        return tf_roi.sample_matches(states, count, seed=seed, max_object_share=share)[:2]

    def encode(self, boxes: Any, anchors: Any, variance: Any) -> tf.Tensor:
        return tf_roi.encode_boxes(boxes, anchors, variance=variance, **_XYXY)

    def decode(self, deltas: Any, anchors: Any, variance: Any) -> tf.Tensor:
        return tf_roi.decode_boxes(deltas, anchors, variance=variance, **_XYXY)

    def crop(self, maps: Any, boxes: Any, side: int) -> tf.Tensor:
        strides = detector.STRIDES[:-1]
        return tf_roi.multilevel_roi_align(
            maps, boxes, side, strides=strides, sampling_ratio=2, aligned=False, **_XYXY
        )

    def crop_masks(self, masks: Any, boxes: Any, owners: Any) -> tf.Tensor:
        return tf_roi.roi_align(
            masks, boxes, detector.MASK_SIDE, box_indices=owners, aligned=False, **_XYXY
        )

    def suppress(self, boxes: Any, scores: Any) -> tuple[Any, Any]:
        return tf_roi.non_max_suppression(
            boxes, scores, detector.DETECTIONS, score_threshold=0.05, **_XYXY
        )[:2]

    def paste(self, masks: Any, boxes: Any) -> tf.Tensor:
        return tf_roi.paste_masks(masks, boxes, detector.IMAGE_SIZE, **_XYXY)


def variants(task: detector.InferenceTask) -> dict[str, Variant]:
    return {"graph": program.variant(task, Steps())}
