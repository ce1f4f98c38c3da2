"""Hard suppression of one image's sorted boxes: by the runtime's own operator, or by blocks."""

from typing import NamedTuple

import tensorflow as tf

from tf_roi.core import forms
from tf_roi.core.box_format import Kind
from tf_roi.core.maths import figures, hidden, tensors
from tf_roi.families.suppression.stock_batch import Batch, Rules

_BLOCK = 256


class Field(NamedTuple):
    """One padding box, then `kept_count` that are known to survive, then others, best first."""

    box: figures.Figure
    labels: tf.Tensor
    is_real: tf.Tensor
    kept_count: tf.Tensor


def suits_own_operator(batch: Batch, rules: Rules) -> bool:
    return (
        batch.box_format.kind == Kind.UPRIGHT
        and batch.boxes.dtype == tf.float32
        and rules.iou_mode == "iou"
        and not (rules.across_classes and rules.limits_classes)
        and forms.target.get() != "plain_onnx"
    )


class OwnInputs(NamedTuple):
    """With these, the operator of every runtime follows our rules."""

    corners: tf.Tensor
    iou_threshold: tf.Tensor
    can_overlap: tf.Tensor  # The other boxes are given no area.


def for_own_operator(box: figures.Figure, iou_threshold: tf.Tensor) -> OwnInputs:
    # The operator would mend an inverted box, which here overlaps nothing. At 1, no box does.
    size, x1, x2, y1, y2 = box
    can_overlap = (size > 0) & (iou_threshold < 1)
    corners = tf.stack([y1, x1, tf.where(can_overlap, y2, y1), tf.where(can_overlap, x2, x1)], -1)
    # Some runtimes suppress at the threshold itself, so it moves up by a rounding error.
    step, least = (hidden.constant(x, tf.float32) for x in (1 + 2.0**-22, 2.0**-120))
    above = tensors.choose(iou_threshold < 1, iou_threshold * step, 1)  # NaN too becomes 1.
    return OwnInputs(corners, tf.minimum(tf.maximum(above, least), 1), can_overlap)


def find(field: Field, most: tf.Tensor, batch: Batch, rules: Rules) -> tf.Tensor:
    """Returns `most + 1` places: 0, then those of the first survivors, and then 0 again."""
    way = _by_own_operator if suits_own_operator(batch, rules) else _by_blocks
    return way(field, most, batch.iou_threshold, rules)


def _by_own_operator(
    field: Field, most: tf.Tensor, iou_threshold: tf.Tensor, rules: Rules
) -> tf.Tensor:
    """One label at a time. The operator gets ranks as its scores, so that it meets no ties."""
    count = tf.size(field.labels)
    labels = tf.zeros_like(field.labels) if rules.across_classes else field.labels
    corners, threshold, can_overlap = for_own_operator(field.box, iou_threshold)
    # LiteRT would keep a box without area again and again, so those go around the operator.
    goes_in = tf.cast(can_overlap, tf.int32)
    of_label = tf.minimum(most, rules.max_per_class)

    def next_label(_: tf.Tensor, best: tf.Tensor, left: tf.Tensor) -> list[tf.Tensor]:
        is_member = tf.equal(labels, tf.gather(labels, count - tf.reduce_max(left)))
        ranks = tf.cast(is_member, tf.int32) * left
        inside = ranks * goes_in
        places, found = tf.raw_ops.NonMaxSuppressionV4(
            boxes=corners,
            scores=tf.cast(inside, tf.float32),
            max_output_size=of_label,
            iou_threshold=threshold,
            score_threshold=0.5,
            pad_to_max_output_size=True,
        )
        kept = tf.cast(tf.range(of_label) < found, tf.int32) * (count - places)
        kept = tf.math.top_k(tf.concat([kept, ranks - inside], 0), of_label).values
        return [tf.math.top_k(tf.concat([best, kept], 0), most).values, left - ranks]

    def goes_on(_: tf.Tensor, best: tf.Tensor, left: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(left) > tf.reduce_min(best)

    # A rank counts down from `count`, and 0 is none.
    start = [tf.zeros([most], tf.int32), tf.where(field.is_real, count - tf.range(count), 0)]
    best = tensors.repeat(next_label, start, goes_on)[0]
    return tf.concat([[0], tf.where(best > 0, count - best, 0)], 0)


def _by_blocks(field: Field, most: tf.Tensor, iou_threshold: tf.Tensor, rules: Rules) -> tf.Tensor:
    """Each turn compares some boxes with each other, and with those that are kept so far."""
    count, slots = tf.size(field.labels), tf.range(most + 1)

    def first_of(turn: tf.Tensor) -> tf.Tensor:
        return field.kept_count + 1 + turn * _BLOCK

    def next_block(turn: tf.Tensor, kept: tf.Tensor, kept_count: tf.Tensor) -> list[tf.Tensor]:
        new = tf.range(first_of(turn), tf.minimum(first_of(turn + 1), count))
        places = tf.concat([tf.slice(kept, [0], [kept_count + 1]), new], 0)
        block = Field(
            field.box.map(lambda values: tf.gather(values, places)),
            tf.gather(field.labels, places),
            tf.gather(field.is_real, places),
            kept_count,
        )
        survives = _settle(block, iou_threshold, rules)
        survivors = tf.gather(places, tensors.places_of(survives | tf.equal(places, 0)))
        kept_count = tf.minimum(tf.size(survivors) - 1, most)
        return [tf.gather(survivors, tf.where(slots > kept_count, 0, slots)), kept_count]

    def goes_on(turn: tf.Tensor, _: tf.Tensor, kept_count: tf.Tensor) -> tf.Tensor:
        return (first_of(turn) < count) & (kept_count < most)

    start = [tf.where(slots > field.kept_count, 0, slots), field.kept_count]
    return tensors.repeat(next_block, start, goes_on)[0]


def _settle(field: Field, iou_threshold: tf.Tensor, rules: Rules) -> tf.Tensor:
    """Whether each box survives. Every turn gets at least one more right, and mostly many."""
    count, first = tf.size(field.labels), field.kept_count + 1
    new = tf.range(first, count)

    def of_new(values: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, new)[:, None]

    # A row for each new box, and a column for each box that may suppress it.
    is_before = tf.range(count)[None] < new[:, None]
    shares_label = is_before & tf.equal(of_new(field.labels), field.labels[None])
    is_near = is_before if rules.across_classes else shares_label
    for low, high in field.box.hull():
        is_near &= (of_new(low) <= high[None]) & (low[None] <= of_new(high))
    is_near |= tf.equal(tf.range(count), 0)[None]  # The padding, so that there are pairs.
    victims, rivals = tf.unstack(tf.cast(tf.where(is_near), tf.int32), 2, 1)
    victim = field.box.map(lambda values: tf.gather(values, victims + first))
    rival = field.box.map(lambda values: tf.gather(values, rivals))
    suppresses = figures.iou(victim, rival, rules.iou_mode) > iou_threshold
    bounds = tensors.counts_before(is_near)
    is_known, is_real = tf.slice(field.is_real, [0], [first]), tf.gather(field.is_real, new)

    def again(_: tf.Tensor, survives: tf.Tensor, __: tf.Tensor) -> list[tf.Tensor]:
        hits = tensors.counts_before((suppresses & tf.gather(survives, rivals))[:, None])
        hits = tf.gather(hits, bounds)
        is_spared = is_real & tf.equal(hits[1:], hits[:-1])
        if rules.limits_classes:
            of_label = tf.reduce_sum(tf.cast(shares_label & survives[None], tf.int32), 1)
            is_spared &= of_label < rules.max_per_class
        after = tf.concat([is_known, is_spared], 0)
        return [after, tensors.count_marks(tf.math.logical_xor(after, survives))]

    start = [field.is_real, tf.constant(1)]
    return tensors.repeat(again, start, lambda _, __, changes: changes > 0)[0]
