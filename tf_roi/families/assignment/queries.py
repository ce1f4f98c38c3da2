"""A DETR's matcher: its costs in stock ops and `box_iou`, and then one assignment."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi.core import arguments, class_labels, forms, padded
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.core.maths import hidden, tensors
from tf_roi.families.assignment.functions import linear_assignment
from tf_roi.families.assignment.settings import query_settings
from tf_roi.families.overlap.functions import box_iou

_EPSILON = 1e-8  # Inside the logarithms of the focal cost, as in Deformable DETR.


class QueryMatches(NamedTuple):
    """What each query is to learn.

    Attributes:
        indices: `[..., B, Q]`, of its true box, or 0.
        states: `[..., B, Q]`. 1 is an object, and 0 is background.
        queries: `[..., B, G]`, each true box's query, or -1.
    """

    indices: tf.Tensor
    states: tf.Tensor
    queries: tf.Tensor


@has_layer("QueryMatcher")
def match_queries(
    logits: TensorLike,
    predicted: TensorLike,
    boxes: TensorLike,
    labels: TensorLike | None = None,
    *,
    box_format: str,
    class_cost: str = "focal",
    class_weight: float = 2.0,
    l1_weight: float = 5.0,
    iou_weight: float = 2.0,
    iou_mode: str = "giou",
    alpha: float = 0.25,
    gamma: float = 2.0,
    groups: int = 1,
    index_dtype: Any = "int64",
    name: str | None = None,
) -> QueryMatches:
    """Gives each true box one query of a DETR, at the least total cost.

    A pair costs `class_weight * class + l1_weight * L1 - iou_weight * box_iou`, in float32 at
    least. One whose cost is not finite is never chosen. There is no gradient.

    Args:
        logits: `[..., B, Q, C]`. Stack a decoder's layers in front, and one call takes them all.
        predicted: The queries' boxes, `[..., B, Q, 4]`.
        boxes: The true ones: `[B, G, 4]`, ragged, or Keras's dict of `"boxes"` and `"labels"`.
        labels: `[B, G]` or ragged, unless the dict has them. A negative one is padding.
        box_format: Of both kinds of box. L1 sums over the numbers as they are given, and the
            default weights are meant for `"rel_center_xywh"`.
        class_cost: `"focal"`, on the sigmoid at the box's label; or `"softmax"`, which is minus the
            softmax there.
        class_weight: The factor of that cost.
        l1_weight: The factor of the boxes' distance.
        iou_weight: The factor of their overlap.
        iou_mode: Any `mode` of `box_iou` for this kind of box.
        alpha: The focal cost's weight of an object.
        gamma: Its exponent.
        groups: Cuts the queries into so many equal runs, which are matched apart.
        index_dtype: `"int64"` or `"int32"`.
        name: A name for the ops.

    Returns:
        `QueryMatches(indices, states, queries)`. The first two are `[..., B, Q]`: each query's box
        or 0, and 1 for an object or 0 for background. `queries` is `[..., B, G]`, with each box's
        query or -1. With several groups, it is `[..., B, groups, G]`.

    Raises:
        tf.errors.InvalidArgumentError: For a label that the logits have no class for. On a GPU,
            under XLA and in an export, that image's queries have the state -1 instead.

    Example:

    >>> predicted = [[[0.5, 0.5, 0.9, 0.9], [0.2, 0.2, 0.1, 0.1], [0.7, 0.6, 0.2, 0.2]]]
    >>> truth = {"boxes": [[[0.7, 0.7, 0.2, 0.2], [0, 0, 0, 0]]], "labels": [[4, -1]]}
    >>> logits = tf.zeros([1, 3, 80])
    >>> matches = tf_roi.match_queries(logits, predicted, truth, box_format="rel_center_xywh")
    >>> [result.numpy().tolist() for result in matches]
    [[[0, 0, 0]], [[0, 0, 1]], [[2, -1]]]
    """
    settings = query_settings(
        box_format=box_format,
        class_cost=class_cost,
        class_weight=class_weight,
        l1_weight=l1_weight,
        iou_weight=iou_weight,
        iou_mode=iou_mode,
        alpha=alpha,
        gamma=gamma,
        groups=groups,
        index_dtype=index_dtype,
    )
    real, columns = arguments.real_type(logits, predicted, boxes), settings["box_format"].columns
    with tf.name_scope(name or "match_queries"):
        logits = tf.stop_gradient(arguments.as_real("logits", logits, real))
        predicted = tf.stop_gradient(arguments.as_real("predicted", predicted, real))
        boxes, labels = padded.with_labels(boxes, labels, real, columns)
        _check_shapes(logits, predicted, boxes, columns, settings["groups"])
        with forms.hidden_constants([logits, predicted, boxes]):
            return _match(logits, predicted, tf.stop_gradient(boxes), labels, settings)


def _check_shapes(
    logits: tf.Tensor, predicted: tf.Tensor, boxes: tf.Tensor, columns: int, groups: int
) -> None:
    shape = logits.shape
    if (shape.rank or 0) < 3 or shape[-1] == 0:
        raise ValueError(f"logits has shape {shape}, but must be [..., B, Q, C] with C above 0")
    for name, tensor, wanted in [
        ("predicted", predicted, shape[:-1] + [columns]),  # noqa: RUF005
        ("boxes", boxes, tf.TensorShape([shape[-3], None, columns])),
    ]:
        if not tensor.shape.is_compatible_with(wanted):
            raise ValueError(
                f"{name} has shape {tensor.shape}, but for logits of shape {shape} and this "
                f"box_format must be {wanted}"
            )
    if (shape[-2] or 0) % groups:
        raise ValueError(f"groups is {groups}, but must divide the {shape[-2]} queries")


def _match(
    logits: tf.Tensor,
    predicted: tf.Tensor,
    boxes: tf.Tensor,
    labels: tf.Tensor,
    settings: dict[str, Any],
) -> QueryMatches:
    *leading, images, queries, classes = tensors.all_sizes("logits", logits)
    layers, count = tensors.product(leading), tensors.sizes(boxes, 3)[1]
    groups, columns = settings["groups"], settings["box_format"].columns
    logits = tf.reshape(logits, [layers, images, queries, classes])
    predicted = tf.reshape(predicted, [layers, images, queries, columns])
    boxes = tf.reshape(hidden.if_constant(boxes), [1, images, count, columns])
    labels, is_real, is_bad = class_labels.checked(
        tf.reshape(labels, [images, count]), classes, "logits"
    )

    costs = _costs(logits, predicted, boxes, labels, settings)
    costs = tensors.choose(is_real[None, :, None], costs, float("nan"))
    run = queries // groups
    index_dtype = settings["index_dtype"]
    pairs = linear_assignment(
        tf.reshape(costs, [layers, images, groups, run, count]),
        column_counts=_last_marked(is_real, labels.dtype),
        index_dtype=index_dtype,
    )

    box_of_query = tf.reshape(pairs.columns, [layers, images, queries])
    states = tf.cast(box_of_query >= 0, index_dtype) - tf.cast(is_bad, index_dtype)
    first_of_group = tf.cast(tf.range(groups)[:, None] * run, index_dtype)
    query_of_box = pairs.rows + tf.cast(pairs.rows >= 0, index_dtype) * first_of_group
    return QueryMatches(
        tf.reshape(tf.maximum(box_of_query, 0), [*leading, images, queries]),
        tf.reshape(states, [*leading, images, queries]),
        tf.reshape(query_of_box, [*leading, images, *[groups] * (groups > 1), count]),
    )


def _last_marked(marks: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """[B, 1] from [B, G]: the length of each row up to its last mark."""
    lengths = tf.cast(marks, dtype) * (_range(tensors.sizes(marks, 2)[1], dtype) + 1)
    return -tf.reduce_min(tf.pad(-lengths, [[0, 0], [0, 1]]), 1, keepdims=True)


def _range(length: tensors.Size, dtype: tf.DType) -> tf.Tensor:
    return tf.range(tf.cast(length, dtype))


def _costs(
    logits: tf.Tensor,
    predicted: tf.Tensor,
    boxes: tf.Tensor,
    labels: tf.Tensor,
    settings: dict[str, Any],
) -> tf.Tensor:
    """[L, B, Q, G]."""
    if settings["class_cost"] == "softmax":
        of_class = -_at_labels(tf.nn.softmax(logits), labels)
    else:
        of_class = _focal_costs(_at_labels(logits, labels), settings["alpha"], settings["gamma"])
    # A number at a time, since TensorFlow is slow over a short last axis.
    numbers = zip(tf.unstack(predicted, axis=3), tf.unstack(boxes, axis=3), strict=True)
    gaps = [tf.abs(own[:, :, :, None] - true[:, :, None]) for own, true in numbers]
    ious = box_iou(predicted, boxes, box_format=settings["box_format"], mode=settings["iou_mode"])
    class_weight, l1_weight, iou_weight = (
        hidden.constant(settings[f"{term}_weight"], logits.dtype) for term in ("class", "l1", "iou")
    )
    return class_weight * of_class + l1_weight * sum(gaps[1:], gaps[0]) - iou_weight * ious


def _at_labels(scores: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """[L, B, Q, G] from [L, B, Q, C]."""
    *rows, classes = tensors.sizes(scores, 4)
    first = _range(tensors.product(rows), labels.dtype) * tf.cast(classes, labels.dtype)
    places = tf.reshape(first, [*rows, 1]) + labels[None, :, None]
    return tf.gather(tf.reshape(scores, [-1]), places)


def _focal_costs(logits: tf.Tensor, alpha: float, gamma: float) -> tf.Tensor:
    """The focal loss of calling each an object, less that of calling it background."""

    def loss(share: float, logits: tf.Tensor) -> tf.Tensor:
        # Each side has its own sigmoid, since 1 - p would lose its digits.
        right, wrong = tf.sigmoid(logits), tf.sigmoid(-logits)
        share, power, epsilon = (hidden.constant(x, logits.dtype) for x in (share, gamma, _EPSILON))
        return -share * tf.pow(wrong, power) * tf.math.log(right + epsilon)

    return loss(alpha, logits) - loss(1 - alpha, -logits)
