"""Turns the arguments of suppression and of merging into what their ops take."""

import functools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_roi.core import arguments, gradients, padded, ragged
from tf_roi.core.arguments import TensorLike


class Candidates(NamedTuple):
    boxes: tf.Tensor
    scores: tf.Tensor
    labels: list[tf.Tensor]  # This and the next have one tensor, or none.
    counts: list[tf.Tensor]


def as_candidates(
    boxes: TensorLike,
    scores: TensorLike,
    labels: TensorLike | None,
    boxes_per_image: TensorLike | None,
    attributes: dict[str, Any],
) -> Candidates:
    real = arguments.real_type(boxes, scores)
    if isinstance(boxes, Mapping):
        if labels is not None:
            raise ValueError("boxes is a dict with labels, so labels must not be given")
        boxes, labels = padded.split_dict("boxes", boxes)
    if isinstance(boxes, tf.RaggedTensor):
        scores = _padded_like(boxes, "scores", scores, real, math.nan)
        labels = None if labels is None else _padded_like(boxes, "labels", labels, None, 0)
    boxes, counts = padded.with_counts(
        "boxes", boxes, boxes_per_image, real, attributes["box_format"].columns
    )
    return Candidates(
        boxes,
        arguments.as_real("scores", scores, real),
        [] if labels is None else [arguments.as_indices("labels", labels, index_type(attributes))],
        counts,
    )


def index_type(attributes: dict[str, Any]) -> tf.DType:
    return tf.int64 if attributes["Tindex"] == "int64" else tf.int32


def _padded_like(
    boxes: tf.RaggedTensor, name: str, other: Any, dtype: tf.DType | None, padding: float
) -> tf.Tensor:
    values = ragged.values_like(name, other, boxes)
    return boxes.with_values(tf.cast(values, dtype or values.dtype)).to_tensor(padding)


def _make_scalar(value: float, dtype: tf.DType) -> tf.Tensor:
    with gradients.on_host(), np.errstate(over="ignore"):
        return tf.constant(dtype.as_numpy_dtype(value))


# Making a constant takes as long as a small kernel.
_eager_scalar = functools.lru_cache(maxsize=64)(_make_scalar)


def as_scalar(name: str, value: Any, dtype: tf.DType) -> tf.Tensor:
    if not isinstance(value, float):
        return arguments.as_real(name, value, dtype)
    return (_eager_scalar if tf.executing_eagerly() else _make_scalar)(value, dtype)


def as_score_threshold(value: Any, dtype: tf.DType) -> list[tf.Tensor]:
    return [] if value is None else [as_scalar("score_threshold", value, dtype)]
