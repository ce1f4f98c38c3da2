"""Task-aligned assignment, from "TOOD: Task-aligned One-stage Object Detection" by Feng and others.

The true boxes of all images take turns in groups. Each point remembers only its best box so far.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi.core import arguments, class_labels, forms, padded
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.core.maths import figures, hidden, tensors
from tf_roi.families.anchor_free.search import Choices, Runs
from tf_roi.families.anchor_free.settings import matching_settings
from tf_roi.families.overlap.functions import box_iou

_BOXES_OF_TURN = 256
_MOST_BOXES = 2**24  # Of an image, which float32 can count.
_EPSILON = 1e-9


class PointMatches(NamedTuple):
    """What each point is to learn. Each is `[B, A]`.

    Attributes:
        indices: Of its true box, or 0.
        states: 1 is an object, and 0 is background.
        qualities: The score that it should have at its box's label, from 0 to 1. It is 0 for
            background, and is also the usual weight of the box's loss.
    """

    indices: tf.Tensor
    states: tf.Tensor
    qualities: tf.Tensor


@has_layer("PointMatcher")
def match_points(
    points: TensorLike,
    scores: TensorLike,
    predicted: TensorLike,
    boxes: TensorLike,
    labels: TensorLike | None = None,
    *,
    box_format: str,
    top_k: int = 10,
    alpha: float = 0.5,
    beta: float = 6.0,
    iou_mode: str | None = None,
    from_logits: bool = False,
    index_dtype: Any = "int64",
    name: str | None = None,
) -> PointMatches:
    """Gives each true box the points inside it that already predict it best.

    This is task-aligned assignment, and the defaults are YOLOv8's. A point's alignment with a box
    is `score**alpha * overlap**beta`. Each box chooses its `top_k` points, and a point that several
    chose goes to the one that it overlaps most. Nothing of the size of boxes times points is
    stored. There is no gradient.

    Args:
        points: `[A, 2]`, as `(x, y)` in the boxes' unit. It is fastest if neighbours follow each
            other, as they do from `make_points`.
        scores: `[B, A, C]`, each point's probability for each class.
        predicted: Each point's box, `[B, A, 4]`.
        boxes: The true ones: `[B, G, 4]`, ragged, or Keras's dict of `"boxes"` and `"labels"`.
        labels: `[B, G]` or ragged, unless the dict has them. A negative one is padding.
        box_format: Of both kinds of box: upright or rotated.
        top_k: How many points a box chooses, up to 1024.
        alpha: The exponent of the score at the box's label.
        beta: The exponent of the overlap.
        iou_mode: Any `mode` of `box_iou`. None is `"ciou"`, or `"probiou"` for rotated boxes.
        from_logits: Whether the scores still need a sigmoid.
        index_dtype: `"int64"` or `"int32"`.
        name: A name for the ops.

    Returns:
        `PointMatches(indices, states, qualities)`, each `[B, A]`. A box that has no point strictly
        inside it gets none. A pair whose alignment is not finite is never chosen.

    Raises:
        tf.errors.InvalidArgumentError: For a label that the scores have no class for. On a GPU,
            under XLA and in an export, that image's points have the state -1 instead.

    Example:

    >>> points, predicted = [[4, 4], [12, 4]], [[[0, 0, 8, 8], [8, 0, 16, 8]]]
    >>> truth = {"boxes": [[[0, 0, 0, 0], [8, 0, 16, 8]]], "labels": [[-1, 2]]}
    >>> scores = tf.fill([1, 2, 80], 0.25)
    >>> matches = tf_roi.match_points(points, scores, predicted, truth, box_format="xyxy")
    >>> [result.numpy().tolist() for result in matches]
    [[[0, 1]], [[0, 1]], [[0.0, 1.0]]]
    """
    settings = matching_settings(
        box_format=box_format,
        top_k=top_k,
        alpha=alpha,
        beta=beta,
        iou_mode=iou_mode,
        from_logits=from_logits,
        index_dtype=index_dtype,
    )
    real, columns = arguments.real_type(scores, predicted, boxes), settings["box_format"].columns
    with tf.name_scope(name or "match_points"):
        points = arguments.as_coordinates("points", points, real)
        scores = arguments.as_features("scores", scores)  # Only those that are read get cast.
        predicted = arguments.as_coordinates("predicted", predicted, real)
        boxes, labels = padded.with_labels(boxes, labels, real, columns)
        _check_shapes(points, scores, predicted, boxes, columns)
        inputs = [points, scores, predicted, boxes]
        with forms.hidden_constants(inputs):
            inputs = [tf.stop_gradient(hidden.if_constant(x)) for x in inputs]
            return _Matcher(*inputs, labels=labels, settings=settings).match()


def _check_shapes(
    points: tf.Tensor, scores: tf.Tensor, predicted: tf.Tensor, boxes: tf.Tensor, columns: int
) -> None:
    if not scores.shape.is_compatible_with([None] * 3) or scores.shape[2:] == [0]:
        raise ValueError(f"scores has shape {scores.shape}, but must be [B, A, C] with C above 0")
    images, count, _ = scores.shape.with_rank(3)
    for name, tensor, wanted in [
        ("points", points, (count, 2)),
        ("predicted", predicted, (images, count, columns)),
        ("boxes", boxes, (images, None, columns)),
    ]:
        if not tensor.shape.is_compatible_with(wanted):
            raise ValueError(
                f"{name} has shape {tensor.shape}, but for scores of shape {scores.shape} and this "
                f"box_format must be {wanted}"
            )
    if (boxes.shape.with_rank(3)[1] or 0) > _MOST_BOXES:
        raise ValueError(f"boxes has shape {boxes.shape}, but an image may have {_MOST_BOXES}")


class _Matcher:
    """Boxes are numbered through all images, and so are the points of all images, as slots."""

    def __init__(self, *inputs: tf.Tensor, labels: tf.Tensor, settings: dict[str, Any]) -> None:
        points, scores, predicted, boxes = inputs
        self.settings, columns = settings, settings["box_format"].columns
        self.images, self.points_of_image, self.classes = tensors.sizes(scores, 3)
        self.boxes_of_image = tensors.sizes(boxes, 3)[1]
        self.slots = self.images * self.points_of_image
        self.box_count = self.images * self.boxes_of_image
        # Where sizes were not known while tracing, a reshape is what checks them.
        self.runs = Runs(tf.reshape(points, [self.points_of_image, 2]))
        self.scores = tf.reshape(scores, [-1])
        self.predicted = tf.reshape(predicted, [self.slots, columns])
        self.boxes = tf.reshape(boxes, [self.box_count, columns])
        labels = tf.reshape(labels, [self.images, self.boxes_of_image])
        self.labels = class_labels.checked(labels, self.classes, "scores")

    def match(self) -> PointMatches:
        shape, index_dtype = [self.images, self.points_of_image], self.settings["index_dtype"]
        # ONNX refuses the loops if it can see that they would have nothing to choose from.
        if 0 in [*self.predicted.shape, *self.boxes.shape]:
            zeros = tf.zeros(shape, index_dtype)
            return PointMatches(zeros, zeros, tf.zeros(shape, self.boxes.dtype))
        overlaps, ranks, alignments = self._settle()
        is_object = tf.reshape(ranks > 0, shape)
        indices = self.boxes_of_image - tf.reshape(tf.cast(ranks, tf.int32), shape)
        owners = tf.reshape(indices + tf.range(self.images)[:, None] * self.boxes_of_image, [-1])
        # A slot without a box offers zeros to any one. ONNX would pad all to the most offers.
        owners = tf.where(ranks > 0, owners, tf.range(self.slots) % (self.box_count + 1))

        def best_of_owner(values: tf.Tensor) -> tf.Tensor:
            offers = (tensors.followed_by(x, 0) for x in (values, owners))  # Not none, for ONNX.
            return tf.gather(tf.math.unsorted_segment_max(*offers, self.box_count + 1), owners)

        epsilon = hidden.constant(_EPSILON, alignments.dtype)
        qualities = alignments * best_of_owner(overlaps) / (best_of_owner(alignments) + epsilon)
        states = tf.cast(is_object, index_dtype) - tf.cast(self.labels.is_bad, index_dtype)
        return PointMatches(
            tf.cast(tf.where(is_object, indices, 0), index_dtype),
            states,
            tf.reshape(qualities, shape),
        )

    def _settle(self) -> list[tf.Tensor]:
        """For each slot: its box's overlap, that box's rank, and its alignment.

        An image's last box has the rank 1, and earlier ones more. They are floats, for tf2onnx.
        """
        areas = figures.read_boxes(self.boxes, self.settings["box_format"]).size
        is_real = tf.reshape(self.labels.is_real, [self.box_count]) & (areas > 0)
        real_count = tensors.count_marks(is_real)
        # By size, so that the boxes of a turn need about as many rounds, and padding needs none.
        order = tf.math.top_k(tensors.choose(is_real, areas, 0), self.box_count).indices
        of_turn = tensors.smaller(self.box_count, _BOXES_OF_TURN)

        def take_turn(turn: tf.Tensor, *held: tf.Tensor) -> list[tf.Tensor]:
            places = turn * of_turn + tf.range(of_turn)
            numbers = tf.gather(order, tf.minimum(places, self.box_count - 1))
            overlaps, ranks, _ = offered = self._offers(numbers, places < real_count)
            wins = (overlaps > held[0]) | (tf.equal(overlaps, held[0]) & (ranks > held[1]))
            return [tf.where(wins, new, old) for new, old in zip(offered, held, strict=True)]

        nothing = [tf.zeros([self.slots], areas.dtype)] * 3
        return tensors.repeat(take_turn, nothing, lambda turn, *_: turn * of_turn < real_count)

    def _offers(self, numbers: tf.Tensor, is_wanted: tf.Tensor) -> list[tf.Tensor]:
        """As `_settle`, among the boxes of one turn."""
        boxes = tf.gather(self.boxes, numbers)
        labels = tf.gather(tf.reshape(self.labels.classes, [self.box_count]), numbers)[:, None]
        images, rows = tensors.unravel(numbers[:, None], [self.images, self.boxes_of_image])
        first_slot = images * self.points_of_image

        def judge(points: tf.Tensor) -> Choices:
            return Choices(points, *self._judge(boxes, labels, first_slot + points))

        box_format, top_k = self.settings["box_format"], self.settings["top_k"]
        chosen = self.runs.best_points(boxes, is_wanted, box_format, top_k, judge)
        ranks = tf.zeros_like(chosen.overlaps) + tf.cast(self.boxes_of_image - rows, boxes.dtype)
        slots, overlaps, ranks, alignments = (
            tf.reshape(x, [-1])
            for x in (first_slot + chosen.points, chosen.overlaps, ranks, chosen.alignments)
        )
        is_left = alignments > 0
        slots = tf.where(is_left, slots, tf.range(tf.size(slots)) % (self.slots + 1))
        offers = []
        for values in (overlaps, ranks, alignments):  # Each breaks the ties of the one before.
            values = tensors.choose(is_left, values, 0)
            highest = tf.math.unsorted_segment_max(values, slots, self.slots + 1)
            is_left &= tf.equal(values, tf.gather(highest, slots))
            offers.append(figures.at_least_zero(highest[:-1]))
        return offers

    def _judge(self, boxes: tf.Tensor, labels: tf.Tensor, slots: tf.Tensor) -> list[tf.Tensor]:
        """The overlaps and the alignments [boxes, n] of each box with its slots."""
        settings, real = self.settings, boxes.dtype
        places = tf.cast(slots, labels.dtype) * tf.cast(self.classes, labels.dtype) + labels
        scores = tf.cast(tf.gather(self.scores, places), real)
        is_usable = tf.equal(scores, scores) if settings["from_logits"] else scores >= 0
        scores = tf.sigmoid(scores) if settings["from_logits"] else scores
        overlaps = box_iou(
            boxes[:, None],
            tf.gather(self.predicted, slots),
            box_format=settings["box_format"],
            pairwise=False,
            mode=settings["iou_mode"],
        )
        is_usable &= tf.equal(overlaps, overlaps)
        overlaps = tensors.choose(overlaps > 0, overlaps, 0)
        alpha, beta = (hidden.constant(settings[name], real) for name in ("alpha", "beta"))
        alignments = tf.pow(scores, alpha) * tf.pow(overlaps, beta)
        return [overlaps, tensors.choose(is_usable & tensors.is_finite(alignments), alignments, 0)]
