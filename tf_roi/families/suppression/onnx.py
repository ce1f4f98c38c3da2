"""Suppression as one call of ONNX's `NonMaxSuppression`, for all images and classes.

That keeps boxes class by class, so stock ops then take each image's best.
"""

import math
from typing import Any

import tensorflow as tf

from tf_roi.core.maths import tensors
from tf_roi.core.onnx_form import MARK, OnnxForm
from tf_roi.families.suppression import stock, stock_survivors
from tf_roi.families.suppression.settings import NO_LIMIT
from tf_roi.families.suppression.stock_batch import Batch, Kept, Rules, read, with_one_more

# No op of ours has the operator's result, whose rows depend on the data. This one can have any.
_STAND_IN = "PyFuncStateless"


def _suits(batch: Batch, rules: Rules) -> bool:
    classes = batch.scores.shape[2]
    return (
        stock_survivors.suits_own_operator(batch, rules)
        and not (rules.keeps_none or float(rules.soft_sigma))
        and len(batch.score_threshold) == 1  # The operator always has one.
        and batch.labels is None
        and rules.max_candidates == NO_LIMIT
        and batch.boxes.shape[2] == 1
        and classes is not None
        and (classes == 1 or not rules.across_classes)
        and classes * rules.max_detections < tensors.MOST_SORTED
    )


def _select(batch: Batch, rules: Rules, listed: tf.Tensor) -> list[tf.Tensor]:
    """Runs the operator on those rows. Returns the image, row and class of all that it keeps."""
    scores = tf.gather(batch.scores, listed, axis=1)
    if batch.best_class_only:
        scores = tensors.choose(batch.takes_part(scores), scores, -math.inf)
    box = batch.figure(tf.gather(tf.squeeze(batch.boxes, 2), listed, axis=1))
    has_box = box.is_usable() & tf.gather(batch.is_real_row, listed, axis=1)
    corners, threshold, _ = stock_survivors.for_own_operator(box, batch.iou_threshold)
    inputs = [
        corners,
        tf.transpose(scores, [0, 2, 1]) + tf.where(has_box, 0.0, -math.inf)[:, None],
        tf.constant([min(rules.max_detections, rules.max_per_class)], tf.int64),
        *(tf.reshape(x, [1]) for x in (threshold, *batch.score_threshold)),
    ]
    [found] = tf.raw_ops.PyFuncStateless(input=inputs, token="", Tout=[tf.int64], name=MARK)
    found = tf.ensure_shape(found, [None, 3])
    image, label, row = tf.unstack(tf.cast(found, tf.int32), 3, 1)
    return [image, tf.gather(listed, row), label]


def _suppress(batch: Batch, rules: Rules) -> Kept:
    images, rows, classes = tensors.sizes(batch.scores, 3)
    size = rows * classes
    has_candidate = tf.reduce_sum(tf.cast(batch.may_have_candidate(), tf.int32), 0) > 0
    listed = tensors.places_of(has_candidate | tf.equal(tf.range(rows), 0))
    image, row, label = _select(batch, rules, listed)
    places = image * size + row * classes + label
    scores = tf.gather(tf.reshape(batch.scores, [images * size]), places)

    # Into the order of the input, with one item of padding after each image.
    ends = tf.range(1, images + 1) * (size + 1) - 1
    keys = tf.concat([places + image, ends], 0)
    order = tf.math.top_k(-keys, tf.size(keys)).indices
    lasts = tensors.places_of(order >= tf.size(places))[:, None]
    firsts = tf.concat([[[0]], lasts + 1], 0)[:-1]
    width = tensors.largest(lasts + 1 - firsts)
    items = tf.gather(order, tf.minimum(firsts + tf.range(width)[None], lasts))

    scores = tf.gather(tf.concat([scores, tf.fill([images], -math.inf)], 0), items)
    slots = tf.minimum(tf.range(rules.max_detections), width - 1)
    best = tf.gather(tensors.best_first(scores), slots, axis=1)
    scores, items = tensors.take(scores, best), tensors.take(items, best)
    is_kept = scores > batch.score_threshold[0]
    index = tf.gather(keys, items) - tf.range(images)[:, None] * (size + 1)
    row = index // classes
    return Kept(
        tensors.take(with_one_more(tf.squeeze(batch.boxes, 2)), tf.where(is_kept, row, rows)),
        tensors.choose(is_kept, scores, 0),
        tf.where(is_kept, index - row * classes, -1),
        tf.where(is_kept, row, -1),
    )


def _trace(*inputs: Any, Tindex: tf.DType, **attributes: Any) -> list[tf.Tensor] | None:
    batch, rules = read(*inputs, **attributes)
    if not _suits(batch, rules):
        return None
    return batch.as_given(stock.as_results(_suppress(batch, rules), batch, Tindex))


NON_MAX_SUPPRESSION = OnnxForm(
    _STAND_IN, _trace, lambda node: node.become("NonMaxSuppression", *node.inputs)
)
