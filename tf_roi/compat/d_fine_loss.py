"""D-FINE's loss, with the terms and weights that KerasHub gives it. It does not import KerasHub.

Each term takes all L layers at once, and has a value for every query. Boxes are rel_center_xywh.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import tensorflow as tf
from keras.utils import bounding_boxes

from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import tensors
from tf_roi.families.assignment.queries import match_queries
from tf_roi.families.overlap.functions import box_iou

BOX_FORMAT = BoxFormat.of("rel_center_xywh")
_EPSILON = 1e-8


class LossSettings(NamedTuple):
    matcher: Mapping[str, Any]  # Arguments of `match_queries`, with `alpha` and `gamma` among them.
    weights: Mapping[str, float]  # Of each term, by KerasHub's names.
    temperature: float  # Of the distillation.
    reg_scale: tf.Tensor  # An edge's shift counts in this fraction of its reference box's side.
    shifts: tf.Tensor  # What each bin of an edge's distribution stands for, in rising order.


class _Layers(NamedTuple):
    """What a decoder predicts. Each is [L, B, Q, ...]."""

    logits: tf.Tensor
    boxes: tf.Tensor
    edge_logits: tf.Tensor  # For each of four edges, a distribution over the shifts.
    references: tf.Tensor  # The boxes whose edges are shifted.


class _Targets(NamedTuple):
    """What each query is to learn. Each is [L, B, Q, ...], and is 0 for background."""

    is_object: tf.Tensor  # 1 or 0.
    classes: tf.Tensor  # One-hot.
    boxes: tf.Tensor
    ious: tf.Tensor  # With the query's own box.


def detection_loss(
    outputs: Mapping[str, tf.Tensor],
    boxes: tf.Tensor,
    labels: tf.Tensor,
    settings: LossSettings,
    denoising_queries: int = 0,
) -> tf.Tensor:
    """From the detector's outputs, true boxes [B, G, 4], and labels [B, G] with -1 for padding."""
    layers = _read_layers(outputs, boxes.dtype)
    count = tf.maximum(tf.reduce_sum(tf.cast(labels >= 0, boxes.dtype)), 1)
    decoder = _Layers(*(x[:, :, denoising_queries:] for x in layers))
    # The encoder's proposals are matched and judged as one more layer, which has no edges.
    logits, predicted = (
        tf.concat([own, tf.cast(outputs[name], boxes.dtype)[None]], 0)
        for own, name in [(decoder.logits, "enc_topk_logits"), (decoder.boxes, "enc_topk_bboxes")]
    )
    predicted = tf.clip_by_value(predicted, 0, 1)
    matches = match_queries(
        logits, predicted, boxes, labels, box_format=BOX_FORMAT, iou_mode="ciou", **settings.matcher
    )
    targets = _targets(matches.indices, matches.states > 0, boxes, labels, logits, predicted)
    loss = _class_and_box_terms(logits, predicted, targets, settings) / count
    # As in KerasHub, the last two layers do not learn from the last.
    loss += _edge_terms(decoder, _Targets(*(x[:-1] for x in targets)), count, -2, settings)
    if denoising_queries:
        noisy = _Layers(*(x[:, :, :denoising_queries] for x in layers))
        loss += _denoising_loss(noisy, outputs, boxes, labels, count, settings)
    # A label that is no class cannot raise on a GPU or under XLA.
    return tf.where(tf.reduce_any(matches.states < 0), tf.cast(float("nan"), loss.dtype), loss)


def _read_layers(outputs: Mapping[str, tf.Tensor], real: tf.DType) -> _Layers:
    names = (
        "intermediate_logits",
        "intermediate_reference_points",
        "intermediate_predicted_corners",
        "initial_reference_points",
    )
    layers = _Layers(*(tf.transpose(tf.cast(outputs[x], real), [1, 0, 2, 3]) for x in names))
    *rows, numbers = tensors.sizes(layers.edge_logits, 4)
    return layers._replace(edge_logits=tf.reshape(layers.edge_logits, [*rows, 4, numbers // 4]))


def _targets(
    indices: tf.Tensor,
    is_object: tf.Tensor,
    boxes: tf.Tensor,
    labels: tf.Tensor,
    logits: tf.Tensor,
    predicted: tf.Tensor,
) -> _Targets:
    """Background reads an added first row, so an image needs no box and padding is never read."""
    rows = tf.transpose((indices + 1) * tf.cast(is_object, indices.dtype), [1, 0, 2])
    boxes = tf.gather(tf.pad(boxes, [[0, 0], [1, 0], [0, 0]]), rows, batch_dims=1)
    labels = tf.gather(tf.pad(labels, [[0, 0], [1, 0]], constant_values=-1), rows, batch_dims=1)
    boxes, labels = tf.transpose(boxes, [1, 0, 2, 3]), tf.transpose(labels, [1, 0, 2])
    ious = box_iou(tf.stop_gradient(predicted), boxes, box_format=BOX_FORMAT, pairwise=False)
    classes = tf.one_hot(labels, tensors.sizes(logits, 4)[3], dtype=boxes.dtype)
    return _Targets(tf.cast(is_object, boxes.dtype), classes, boxes, ious)


def _class_and_box_terms(
    logits: tf.Tensor, predicted: tf.Tensor, targets: _Targets, settings: LossSettings
) -> tf.Tensor:
    """The varifocal loss, which trains a score towards the IoU, and the losses of L1 and CIoU."""
    scores = targets.classes * targets.ious[..., None]
    sureness = tf.sigmoid(tf.stop_gradient(logits)) ** settings.matcher["gamma"]
    shares = settings.matcher["alpha"] * sureness * (1 - targets.classes) + scores
    varifocal = tf.reduce_sum(shares * tf.nn.sigmoid_cross_entropy_with_logits(scores, logits))
    distances = tf.reduce_sum(tf.abs(predicted - targets.boxes), -1)
    # Keras's own, which unlike ours also has a slope in the weight of the sides' ratios.
    cious = bounding_boxes.compute_ciou(_corners(predicted), _corners(targets.boxes), "xyxy")
    weights = settings.weights
    of_boxes = weights["loss_bbox"] * distances + weights["loss_ciou"] * (1 - cious)
    return weights["loss_vfl"] * varifocal + tf.reduce_sum(targets.is_object * of_boxes)


def _corners(boxes: tf.Tensor) -> tf.Tensor:
    low, high, _ = BOX_FORMAT.to_interval(*tf.split(boxes, 2, -1))
    return tf.concat([low, high], -1)


def _edge_terms(
    layers: _Layers, targets: _Targets, count: tf.Tensor, students: int, settings: LossSettings
) -> tf.Tensor:
    """The layers before the index `students` also learn the last one's distributions."""
    localisation = _localisation(layers, targets, settings) / count
    distillation = _distillation(layers, targets, students, settings.temperature)
    return settings.weights["loss_fgl"] * localisation + settings.weights["loss_ddf"] * distillation


def _localisation(layers: _Layers, targets: _Targets, settings: LossSettings) -> tf.Tensor:
    """The cross-entropy with the two bins around each true edge. One beyond all bins has none."""
    centers, sides = tf.split(tf.stop_gradient(layers.references), 2, -1)
    low, high = tf.split(_corners(targets.boxes), 2, -1)
    units = sides / settings.reg_scale + 1e-16
    reaches = tf.concat([(centers - low) / units, (high - centers) / units], -1)
    wanted = reaches - settings.reg_scale / 2
    last = tf.size(settings.shifts, tf.int64) - 1
    below = tf.reduce_sum(tf.cast(settings.shifts <= wanted[..., None], tf.int64), -1) - 1
    is_inside = (below >= 0) & (below < last)
    below = tf.clip_by_value(below, 0, last - 1)
    start, end = tf.gather(settings.shifts, below), tf.gather(settings.shifts, below + 1)
    upper_share = tf.clip_by_value((wanted - start) / (end - start), 0, 1)[..., None]
    lower, upper = (
        tf.one_hot(x, layers.edge_logits.shape[-1], dtype=wanted.dtype) for x in (below, below + 1)
    )
    shares = lower + upper_share * (upper - lower)
    entropies = -tf.reduce_sum(shares * tf.nn.log_softmax(layers.edge_logits), -1)
    return tf.reduce_sum(tf.cast(is_inside, wanted.dtype) * targets.ious[..., None] * entropies)


def _distillation(
    layers: _Layers, targets: _Targets, students: int, temperature: float
) -> tf.Tensor:
    """The mean divergence of objects and that of background, each by the root of their number."""
    taught = tf.nn.softmax(tf.stop_gradient(layers.edge_logits[-1]) / temperature)
    learnt = tf.nn.softmax(layers.edge_logits[:students] / temperature)
    ratios = tf.math.log(taught + _EPSILON) - tf.math.log(learnt + _EPSILON)
    divergences = temperature**2 * tf.reduce_mean(tf.reduce_sum(taught * ratios, -1), -1)
    sureness = tf.sigmoid(tf.reduce_max(tf.stop_gradient(layers.logits[-1]), -1))
    is_object, total, roots = targets.is_object[:students], 0.0, _EPSILON
    for is_counted, share in [(is_object, targets.ious[:students]), (1 - is_object, sureness)]:
        root = tf.sqrt(tf.reduce_sum(is_counted, [1, 2]))
        total += tf.reduce_sum(is_counted * share * divergences, [1, 2]) / tf.maximum(root, 1)
        roots += root
    return tf.reduce_sum(total / roots)


def _denoising_loss(
    layers: _Layers,
    outputs: Mapping[str, tf.Tensor],
    boxes: tf.Tensor,
    labels: tf.Tensor,
    count: tf.Tensor,
    settings: LossSettings,
) -> tf.Tensor:
    """Each group has a query near each box, and then one further off, which is background."""
    groups = tf.cast(outputs["dn_num_group"][0], tf.int64)
    queries = tf.range(tf.shape(layers.logits, tf.int64)[2])
    numbers = queries % (tf.size(queries, tf.int64) // (2 * groups))
    is_near = tf.equal(queries[:, None], tf.cast(outputs["dn_positive_idx"], tf.int64)[:, None])
    # [B, Q, G]: whether that row has the query's box, with padding not counted.
    real_numbers = tf.cumsum(tf.cast(labels >= 0, tf.int64), 1) - 1
    is_own = tf.equal(numbers[:, None], real_numbers[:, None]) & (labels >= 0)[:, None]
    indices = tf.reduce_sum(tf.cast(is_own, tf.int64) * tf.range(tf.shape(labels, tf.int64)[1]), 2)
    is_object = tf.reduce_any(is_near, 2) & tf.reduce_any(is_own, 2)
    indices, is_object = (
        tf.broadcast_to(x, tf.shape(layers.logits)[:3]) for x in (indices, is_object)
    )
    predicted, count = tf.clip_by_value(layers.boxes, 0, 1), count * tf.cast(groups, count.dtype)
    targets = _targets(indices, is_object, boxes, labels, layers.logits, predicted)
    loss = _class_and_box_terms(layers.logits, predicted, targets, settings) / count
    return loss + _edge_terms(layers, targets, count, -1, settings)
