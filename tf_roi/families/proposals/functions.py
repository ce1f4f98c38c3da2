"""From a proposal network's outputs to its boxes."""

import collections
import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tf_roi.core import arguments, forms
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import hidden, tensors
from tf_roi.core.pyramid import Levels, Pyramid
from tf_roi.families.box_coder.functions import decode_boxes
from tf_roi.families.proposals.settings import proposal_settings
from tf_roi.families.suppression.functions import Detections, non_max_suppression
from tf_roi.families.suppression.settings import NO_LIMIT

_Level = collections.namedtuple("_Level", "anchors deltas scores")
# Each image's best anchors. Their rows count within their level, whose number is their label.
_Best = collections.namedtuple("_Best", "rows labels anchors deltas scores")


@has_layer("BoxProposer")
def propose_boxes(
    anchors: Levels,
    deltas: Levels,
    scores: Levels,
    image_size: TensorLike,
    max_proposals: int,
    *,
    box_format: str,
    max_per_level: int = 1000,
    iou_threshold: float = 0.7,
    score_threshold: float | None = None,
    min_size: float = 1e-3,
    from_logits: bool = False,
    variance: Sequence[float] | None = None,
    data_format: str = "channels_last",
    name: str | None = None,
) -> Detections:
    """Turns the outputs of a region proposal network into each image's best boxes.

    It takes the best anchors of each level, decodes them, clips them to their image, drops the
    small ones, and suppresses within each level. No gradient passes.

    Args:
        anchors: A list or dict with each level's `[A, 4]`, as `make_anchors` gives.
        deltas: Likewise `[B, A, 4]`, or a convolution's `[B, H, W, K * 4]`.
        scores: Likewise `[B, A]`, or a convolution's `[B, H, W, K]`.
        image_size: `(H, W)`, or `[B, 2]` with each image's own. May be a tensor.
        max_proposals: M, the rows of each image's result.
        box_format: Of the anchors and the results. Rotated boxes have five columns and deltas, and
            are not clipped.
        max_per_level: How many of a level's anchors are decoded.
        iou_threshold: As in `non_max_suppression`, and so are `score_threshold` and `from_logits`.
        min_size: The least height and width of a box, in pixels.
        variance: As in `decode_boxes`: a number for each delta.
        data_format: Of a convolution's deltas and scores, which with `"channels_first"` are
            `[B, K * 4, H, W]` and `[B, K, H, W]`.
        name: A name for the ops.

    Returns:
        `Detections`, as from `non_max_suppression`. A label is the place of a box's level in the
        list. A dict's levels count from the finest, which has the most anchors. An index is the row
        of its anchor in that level.

    Example:

    >>> anchors = tf_roi.make_anchors([(2, 2)], box_format="xyxy", strides=[8], sizes=[8])
    >>> deltas, scores = [tf.zeros([1, 2, 2, 12])], [tf.reshape(tf.range(12.0), [1, 2, 2, 3])]
    >>> found = tf_roi.propose_boxes(anchors, deltas, scores, (16, 15), 2, box_format="xyxy")
    >>> found.indices.numpy().tolist(), found.boxes[0, 1].numpy().tolist()
    ([[11, 10]], [8.0, 8.0, 15.0, 16.0])
    """
    own = proposal_settings(
        max_proposals,
        box_format,
        max_per_level=max_per_level,
        iou_threshold=iou_threshold,
        score_threshold=score_threshold,
        min_size=min_size,
        from_logits=from_logits,
        variance=variance,
    )
    pyramid, box_format = Pyramid.of_levels("anchors", anchors, data_format), own["box_format"]
    given = {"anchors": anchors, "deltas": deltas, "scores": scores}
    levels = list(map(_Level, *(pyramid.in_order(*argument) for argument in given.items())))
    real = arguments.real_type(*(tensor for level in levels for tensor in level))
    levels = [
        _checked(key, level, real, box_format.columns, pyramid.channels_first)
        for key, level in zip(pyramid.levels, levels, strict=True)
    ]
    with tf.name_scope(name or "propose_boxes"), forms.hidden_constants([x.scores for x in levels]):
        numbers = _places_by_size(levels) if pyramid.is_dict else pyramid.levels
        each = [_best_of(*pair, max_per_level) for pair in zip(levels, numbers, strict=True)]
        best = _Best._make(tf.concat(parts, 1) for parts in zip(*each, strict=True))
        boxes = decode_boxes(best.deltas, best.anchors, box_format=box_format, variance=variance)
        boxes, is_large = _clip(boxes, image_size, box_format, own["min_size"])
        found = non_max_suppression(
            boxes,
            best.scores,
            max_proposals,
            box_format=box_format,
            iou_threshold=iou_threshold,
            score_threshold=score_threshold,
            labels=tensors.choose(is_large, best.labels, -1),
            from_logits=from_logits,
            # That is all of them, but with a bound an export need not warn.
            max_candidates=min(len(levels) * own["max_per_level"], NO_LIMIT),
        )
        rows = tf.concat([tf.zeros_like(found.counts)[:, None] - 1, best.rows], 1)
        return found._replace(indices=tf.gather(rows, found.indices + 1, batch_dims=1))


def _checked(key: Any, given: _Level, real: tf.DType, columns: int, channels_first: bool) -> _Level:
    name = f"anchors[{key!r}]"
    anchors = tf.stop_gradient(arguments.as_coordinates(name, given.anchors, real))
    if not anchors.shape.is_compatible_with([None, columns]):
        raise ValueError(f"{name} has shape {anchors.shape}, but must be [A, {columns}]")
    return _Level(
        anchors,
        _by_anchor(f"deltas[{key!r}]", given.deltas, channels_first, anchors, columns),
        _by_anchor(f"scores[{key!r}]", given.scores, channels_first, anchors),
    )


def _places_by_size(levels: list[_Level]) -> list[Any]:
    """Of each level, from the one with the most anchors on. Equal ones keep their order."""
    counts = [tensors.sizes(level.anchors, 2)[0] for level in levels]

    def as_number(flag: Any) -> Any:
        return int(flag) if isinstance(flag, bool) else tf.cast(flag, tf.int64)

    return [
        sum(as_number(other >= own) for other in counts[:i])
        + sum(as_number(other > own) for other in counts[i + 1 :])
        for i, own in enumerate(counts)
    ]


def _by_anchor(
    name: str, values: TensorLike, channels_first: bool, anchors: tf.Tensor, *inner: int
) -> tf.Tensor:
    values = tf.stop_gradient(arguments.as_real(name, values, anchors.dtype))
    if channels_first and len(tensors.all_sizes(name, values)) == 4:
        values = tensors.to_channels_last(values, channels_first)
    given, count = values.shape[1:].num_elements(), anchors.shape[0]
    if values.shape.rank in (0, 1) or (
        None not in (given, count) and given != count * math.prod(inner)
    ):
        raise ValueError(
            f"{name} has shape {values.shape}, but must have a batch axis and then "
            f"{math.prod(inner)} for each of the level's {count} anchors"
        )
    images = values.shape[0] or tf.shape(values)[0]
    return tf.reshape(values, [images, tensors.sizes(anchors, 2)[0], *inner])


def _best_of(level: _Level, number: Any, most: int) -> _Best:
    anchors, deltas, scores = level
    count = tensors.smaller(tensors.sizes(anchors, 2)[0], most)
    ordered = tensors.choose(tf.equal(scores, scores), scores, -math.inf)
    if forms.is_exporting():
        rows = tensors.marked_places(tensors.mark_highest(ordered, count), count)
    else:
        rows = tf.math.top_k(ordered, count).indices
    rows = tf.cast(rows, tf.int64)
    return _Best(
        rows=rows,
        labels=tf.zeros_like(rows) + number,
        anchors=tf.gather(hidden.if_constant(anchors), rows),
        deltas=tf.gather(deltas, rows, batch_dims=1),
        scores=tf.gather(scores, rows, batch_dims=1),
    )


def _clip(
    boxes: tf.Tensor, image_size: TensorLike, box_format: BoxFormat, min_size: float
) -> tuple[tf.Tensor, tf.Tensor]:
    """Also returns whether each box is large enough."""
    if isinstance(image_size, Sequence) and any(map(arguments.is_tensor, image_size)):
        image_size = tf.stack([tf.cast(side, boxes.dtype) for side in image_size])
    size = arguments.as_real("image_size", image_size, boxes.dtype)
    if not any(size.shape.is_compatible_with(x) for x in ([2], [boxes.shape[0], 2], [1, 2])):
        raise ValueError(
            f"image_size has shape {size.shape}, but must be (height, width) or [B, 2]"
        )
    size = tf.reshape(hidden.if_constant(size), [-1, 1, 2])
    least = hidden.constant(min_size, boxes.dtype)
    if box_format.is_rotated:
        return boxes, (boxes[:, :, 2] >= least) & (boxes[:, :, 3] >= least)
    size = size if box_format.is_y_first else tf.reverse(size, [2])
    is_relative, (first, second) = box_format.is_relative, tf.split(boxes, 2, axis=-1)
    low, high = (
        tf.minimum(tf.maximum(edge, 0), 1 if is_relative else size)
        for edge in box_format.to_interval(first, second)[:2]
    )
    is_large = tf.unstack((high - low) * (size if is_relative else 1) >= least, 2, axis=-1)
    return tf.concat(box_format.from_interval(low, high), -1), is_large[0] & is_large[1]
