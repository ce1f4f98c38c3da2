"""Turns every way to give a batch of boxes into [B, N, columns] with padding."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from tf_roi.core import arguments, ragged
from tf_roi.core.arguments import TensorLike


def split_dict(name: str, boxes: Mapping[str, Any]) -> tuple[TensorLike, TensorLike]:
    """The boxes and the labels of Keras's dict."""
    if not {"boxes", "labels"} <= set(boxes):
        raise ValueError(f"{name} is a dict of {list(boxes)}, but must have 'boxes' and 'labels'")
    return boxes["boxes"], _as_labels(boxes["labels"])


def _as_labels(labels: TensorLike) -> TensorLike:
    if not isinstance(labels, tf.RaggedTensor):
        labels = arguments.to_tensor("labels", labels, tf.int64)
    # Keras's own preprocessing turns labels into floats.
    return tf.cast(labels, tf.int64) if labels.dtype.is_floating else labels


def _check_labels_fit(name: str, boxes: tf.Tensor, labels: TensorLike) -> None:
    if not labels.shape.is_compatible_with(boxes.shape[:-1]):
        raise ValueError(
            f"{name} has boxes of shape {boxes.shape} and labels of shape {labels.shape}, but must "
            "have one label for each box"
        )


def without_labels(name: str, boxes: TensorLike, real: tf.DType, columns: int) -> TensorLike:
    """Takes the boxes out of Keras's dict. Its padding becomes zeros, which have no area."""
    if not isinstance(boxes, Mapping):
        return boxes
    boxes, labels = split_dict(name, boxes)
    if isinstance(boxes, tf.RaggedTensor):
        labels = ragged.values_like("labels", labels, boxes)
        rows = {"boxes": ragged.box_rows(name, boxes, columns), "labels": labels}
        return boxes.with_values(without_labels(name, rows, real, columns))
    boxes = arguments.as_coordinates(name, boxes, real)
    _check_labels_fit(name, boxes, labels)
    return tf.where(tf.expand_dims(labels >= 0, -1), boxes, tf.zeros([], real))


def with_counts(
    name: str, boxes: TensorLike, counts: TensorLike | None, real: tf.DType, columns: int
) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """Returns dense boxes, and a list of their counts or of nothing, as the raw ops take them."""
    boxes = without_labels(name, boxes, real, columns)
    if isinstance(boxes, tf.RaggedTensor):
        if counts is not None:
            raise ValueError(f"{name} is ragged, so {name}_per_image must not be given")
        counts = boxes.row_lengths()
        boxes = boxes.with_values(ragged.flat_rows(name, boxes, columns)).to_tensor()
    return (
        arguments.as_coordinates(name, boxes, real),
        [] if counts is None else [arguments.as_indices(f"{name}_per_image", counts)],
    )


def with_labels(
    boxes: TensorLike, labels: TensorLike | None, real: tf.DType, columns: int
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns dense true boxes and their labels, which are negative for padding."""
    if isinstance(boxes, Mapping) == (labels is not None):
        raise ValueError(
            "labels must come from exactly one place: pass labels, or boxes as Keras's dict of "
            "'boxes' and 'labels'"
        )
    boxes, labels = split_dict("boxes", boxes) if labels is None else (boxes, _as_labels(labels))
    if isinstance(boxes, tf.RaggedTensor):
        rows = arguments.as_indices("labels", ragged.values_like("labels", labels, boxes))
        labels = boxes.with_values(rows).to_tensor(-1)
    boxes, _ = with_counts("boxes", boxes, None, real, columns)
    labels = arguments.as_indices("labels", labels)
    _check_labels_fit("boxes", boxes, labels)
    return boxes, labels
