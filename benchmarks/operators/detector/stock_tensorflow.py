"""The fastest stock form of each step, with XLA around those that it speeds up."""

from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks import formulas
from benchmarks.operators import detector
from benchmarks.operators.detector import program
from benchmarks.operators.roi_align import compiled_gather, stock_tensorflow
from benchmarks.peers.formula_stock_tensorflow import OPS
from benchmarks.tasks import Variant
from harness.boxes import pyramid_anchors

_compiled = tf.function(jit_compile=True, autograph=False)
_STRIDES = detector.STRIDES[:-1]


def _centers_and_sides(boxes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    low, high = tf.split(boxes, 2, -1)
    return (low + high) / 2, high - low


def _legacy_corners(boxes: tf.Tensor, stride: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """In the pixels of a map, where torchvision's detectors make each side at least 1."""
    low, high = tf.split(boxes / stride, 2, -1)
    return low, tf.maximum(high, low + 1)


def _levels(boxes: tf.Tensor) -> tf.Tensor:
    areas = tf.reduce_prod(_centers_and_sides(boxes)[1], -1, keepdims=True)
    return tf.reduce_sum(tf.cast(areas >= (14.0 * np.array(_STRIDES[1:], "f")) ** 2, tf.int32), -1)


def _images(boxes: tf.Tensor) -> tf.Tensor:
    return tf.repeat(tf.range(boxes.shape[0]), boxes.shape[1])


class Steps(program.Steps):
    """It crops with `crop_and_resize` and a pool, which have the fastest gradients."""

    def stored_maps(self, maps: list[np.ndarray]) -> list[np.ndarray]:
        return list(map(stock_tensorflow.with_border, maps))

    def restored_gradient(self, level: np.ndarray) -> np.ndarray:
        return stock_tensorflow.fold_border(level)

    def anchors(self) -> list[tf.Tensor]:
        ends = np.cumsum([3 * height * width for height, width in detector.MAP_SIZES])[:-1]
        return list(map(tf.constant, np.split(pyramid_anchors(detector.IMAGE_SIZE).round(), ends)))

    def propose(self, anchors: Any, deltas: Any, logits: Any, count: int) -> tuple[Any, Any]:
        """Each level of each image is suppressed on its own, so that they run side by side."""
        images: list[list[Any]] = [[] for _ in range(logits[0].shape[0])]
        for level, moves, scores in zip(anchors, deltas, logits, strict=True):
            most = min(count, level.shape[0])
            scores, rows = tf.math.top_k(tf.reshape(scores, [len(images), -1]), most)
            moves = tf.gather(tf.reshape(moves, [len(images), -1, 4]), rows, batch_dims=1)
            boxes = program.clip(self.decode(moves, tf.gather(level, rows), None))
            is_large = tf.reduce_all(_centers_and_sides(boxes)[1] >= 1e-3, -1)
            scores = tf.where(is_large, scores, -np.inf)
            for kept, *own in zip(images, tf.unstack(boxes), tf.unstack(scores), strict=True):
                rows = tf.image.non_max_suppression(*own, count, 0.7)
                kept.append([tf.gather(values, rows) for values in own])
        found = []
        for kept in images:
            boxes, scores = (tf.concat(parts, 0) for parts in zip(*kept, strict=True))
            found.append(tf.gather(boxes, tf.math.top_k(scores, count).indices))
        return tf.stack(found), tf.fill([len(found)], count)

    @_compiled
    def match(self, anchors: Any, boxes: Any, thresholds: Any, keep_best: bool) -> tuple[Any, Any]:
        """It is told each image's true count, and so has no padding to skip."""
        found = []
        for image, count in enumerate(detector.TrainingTask.counts):
            own = tf.unstack((anchors if anchors.shape.rank == 2 else anchors[image])[None], 4, 2)
            parts = [tf.unstack(boxes[image, :count, None], 4, 2)]
            ious, indices, states = formulas.match(OPS, own, parts, thresholds)
            found.append(
                [indices, states if keep_best else tf.cast(ious >= thresholds[1], tf.int64)]
            )
        indices, states = (tf.concat(parts, 0) for parts in zip(*found, strict=True))
        return indices, states

    def sample(self, states: Any, count: int, share: float, seed: Any) -> tuple[Any, Any]:
        lots = tf.random.stateless_uniform(states.shape, seed)
        return program.highest_lots(states, count, share, lots)

    @_compiled
    def encode(self, boxes: Any, anchors: Any, variance: Any) -> tf.Tensor:
        (center, sides), (origin, unit) = map(_centers_and_sides, (boxes, anchors))
        return tf.concat([(center - origin) / unit, tf.math.log(sides / unit)], -1) / (
            variance or 1
        )

    @_compiled
    def decode(self, deltas: Any, anchors: Any, variance: Any) -> tf.Tensor:
        origin, unit = _centers_and_sides(anchors)
        shift, growth = tf.split(deltas * (variance or 1), 2, -1)
        center, half = origin + shift * unit, tf.exp(tf.minimum(growth, np.log(62.5))) * unit / 2
        return tf.concat([center - half, center + half], -1)

    def crop(self, maps: Any, boxes: Any, side: int) -> tf.Tensor:
        flat, images = tf.reshape(boxes, [-1, 4]), _images(boxes)
        places = tf.dynamic_partition(tf.range(flat.shape[0]), _levels(flat), len(maps))
        crops = []
        for level, stride, rows in zip(maps, _STRIDES, places, strict=True):
            low, high = _legacy_corners(tf.gather(flat, rows), stride)
            corners = stock_tensorflow.sample_corners(low + 1, high + 1, 2 * side, level.shape)
            samples = tf.image.crop_and_resize(
                level, corners, tf.gather(images, rows), [2 * side] * 2
            )
            crops.append(tf.nn.avg_pool2d(samples, 2, 2, "VALID"))
        return tf.reshape(tf.dynamic_stitch(places, crops), [*boxes.shape[:2], side, side, -1])

    def crop_masks(self, masks: Any, boxes: Any, owners: Any) -> tf.Tensor:
        """One sample for each bin, as in Model Garden. That is less work than the others do."""
        side = detector.MASK_SIDE
        corners = stock_tensorflow.sample_corners(*_legacy_corners(boxes, 1), side, masks.shape)
        return tf.image.crop_and_resize(masks, corners, tf.cast(owners, tf.int32), [side] * 2)

    def suppress(self, boxes: Any, scores: Any) -> tuple[Any, Any]:
        most = detector.DETECTIONS
        return tf.image.combined_non_max_suppression(
            boxes, scores, most, most, 0.5, 0.05, clip_boxes=False
        )[:2]

    @_compiled
    def paste(self, masks: Any, boxes: Any) -> tf.Tensor:
        edges = tf.unstack(boxes[0, :, None, None], 4, 3)
        return formulas.paste(OPS, masks[0], edges, detector.MASK_SIDE, detector.IMAGE_SIZE)[None]


class GatheringSteps(Steps):
    """It crops with gathers, from one table of all levels. Joining them is not timed."""

    def stored_maps(self, maps: list[np.ndarray]) -> list[np.ndarray]:
        return [np.concatenate([level.reshape(-1, detector.CHANNELS) for level in maps])]

    @_compiled
    def crop(self, maps: Any, boxes: Any, side: int) -> tf.Tensor:
        sizes = np.array(detector.MAP_SIZES[:-1])
        starts = np.cumsum([0, *sizes[:-1].prod(1)])
        facts = tf.gather(np.int32(np.column_stack([_STRIDES, sizes, starts])), _levels(boxes[0]))
        stride, height, width, first = tf.split(facts, 4, 1)
        corners = tf.concat(_legacy_corners(boxes[0], tf.cast(stride, tf.float32)), 1)
        return compiled_gather.crop(maps[0], corners, first, height, width, side, 2, "avg")[None]


def variants(task: detector.InferenceTask) -> dict[str, Variant]:
    found = {"crop_and_resize": program.variant(task, Steps())}
    return found if task.backward else found | {"gathers": program.variant(task, GatheringSteps())}
