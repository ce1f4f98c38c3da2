"""Box coding against anchors, and its gradients."""

import functools
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_roi import _tf_private
from tf_roi._library import raw_ops
from tf_roi.core import arguments, forms, gradients, padded, ragged
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.families.box_coder import stock
from tf_roi.families.box_coder.settings import (
    DEFAULT_MAX_LOG_SCALE,
    cap_attributes,
    check_variance,
    coder_attributes,
)

_ROTATED_SETTINGS = ("anchor_frame", "swap_edges")
_ENCODE = forms.Op(raw_ops.tf_roi_encode_boxes, stock.encode_boxes)
_DECODE = forms.Op(raw_ops.tf_roi_decode_boxes, stock.decode_boxes)


@has_layer("BoxEncoder")
def encode_boxes(
    boxes: TensorLike,
    anchors: TensorLike,
    *,
    box_format: str,
    variance: TensorLike | None = None,
    pairwise: bool = False,
    pixel_offset: int = 0,
    anchor_frame: bool = False,
    swap_edges: bool = False,
    name: str | None = None,
) -> tf.Tensor | tf.RaggedTensor:
    """Expresses boxes as deltas from anchors: the regression targets of SSD and R-CNN.

    Args:
        boxes: `[..., 4]`, or ragged `[B, None, 4]`.
        anchors: `[..., 4]`. The leading dimensions broadcast against those of `boxes`.
        box_format: Of both; any that `roi_align` takes.
        variance: What the deltas are divided by, in their order: a number for each, or a tensor
            shaped like `anchors`. torchvision's `weights` are its reciprocal.
        pairwise: Whether to pair every box with every anchor, so that `[..., N, 4]` and `[M, 4]`
            give `[..., N, M, 4]`.
        pixel_offset: 1 if a box includes the pixel at its far edge, as in legacy code; else 0.
        anchor_frame: For rotated boxes: whether `dx, dy` run along the anchor's own sides, as with
            mmrotate's `proj_xy`.
        swap_edges: For rotated boxes: whether to swap `w` and `h` if that makes the turn smaller,
            as with mmrotate's `edge_swap`. Decoding then gives `w >= h`, and an angle within a
            quarter turn of 0.
        name: A name for the op.

    Returns:
        `[..., 4]`: `(dx, dy, dw, dh)`, or `(dy, dx, dh, dw)` for a y-first format. float32, or
        float64 if `boxes` or `anchors` is. Ragged if the boxes are. Rotated boxes have a fifth
        delta, the turn in radians. Volumes have three shifts and then three sizes.

    Example:

    >>> deltas = tf_roi.encode_boxes([[4, 0, 20, 16]], [[0, 0, 16, 16]], box_format="xyxy")
    >>> deltas.numpy().tolist()
    [[0.25, 0.0, 0.0, 0.0]]
    """
    attributes = coder_attributes(box_format, pairwise, pixel_offset, anchor_frame, swap_edges)
    attributes["name"] = name or "encode_boxes"
    return _code(_ENCODE, "boxes", boxes, anchors, variance, attributes)


@has_layer("BoxDecoder")
def decode_boxes(
    deltas: TensorLike,
    anchors: TensorLike,
    *,
    box_format: str,
    variance: TensorLike | None = None,
    pairwise: bool = False,
    pixel_offset: int = 0,
    max_log_scale: float | None = DEFAULT_MAX_LOG_SCALE,
    anchor_frame: bool = False,
    swap_edges: bool = False,
    name: str | None = None,
) -> tf.Tensor | tf.RaggedTensor:
    """Applies deltas to anchors. It inverts `encode_boxes`, and takes the same arguments.

    Args:
        deltas: `[..., 4]`, or ragged `[B, None, ..., 4]`.
        anchors: `[..., 4]`. `[N, 1, 4]` anchors serve `[N, classes, 4]` deltas.
        max_log_scale: Caps the logarithm of how much a side may grow. None is no cap.

    Returns:
        Boxes `[..., 4]` in `box_format`.

    Example:

    >>> boxes = tf_roi.decode_boxes([[0.25, 0, 0, 0]], [[0, 0, 16, 16]], box_format="xyxy")
    >>> boxes.numpy().tolist()
    [[4.0, 0.0, 20.0, 16.0]]
    """
    attributes = coder_attributes(box_format, pairwise, pixel_offset, anchor_frame, swap_edges)
    attributes |= cap_attributes(max_log_scale)
    attributes["name"] = name or "decode_boxes"
    return _code(_DECODE, "deltas", deltas, anchors, variance, attributes)


def _code(
    op: forms.Op,
    name: str,
    rows: TensorLike,
    anchors: TensorLike,
    variance: TensorLike | None,
    attributes: dict[str, Any],
) -> tf.Tensor | tf.RaggedTensor:
    real = arguments.real_type(rows, anchors)
    columns = attributes["box_format"].columns
    rows = padded.without_labels(name, rows, real, columns)
    anchors = padded.without_labels("anchors", anchors, real, columns)
    if isinstance(variance, (list, tuple, np.ndarray)) and all(
        isinstance(v, numbers.Real) for v in variance[:1]
    ):
        variance = check_variance(variance, columns)
    if isinstance(rows, tf.RaggedTensor):
        flat = ragged.flat_rows(name, rows, columns)
        others = {"anchors": anchors} | ({} if variance is None else {"variance": variance})
        anchors, *variances = (
            _beside(rows, *other, real, attributes["pairwise"], columns) for other in others.items()
        )
        if attributes["pairwise"]:
            flat, attributes = tf.expand_dims(flat, -2), attributes | {"pairwise": False}
        return rows.with_values(
            _code(op, name, flat, anchors, variances[0] if variances else None, attributes)
        )
    return op(
        (arguments.as_real if name == "deltas" else arguments.as_coordinates)(name, rows, real),
        arguments.as_coordinates("anchors", anchors, real),
        [] if variance is None else [arguments.as_real("variance", variance, real)],
        **attributes,
    )


def _beside(
    rows: tf.RaggedTensor,
    name: str,
    other: TensorLike,
    real: tf.DType,
    pairwise: bool,
    columns: int,
) -> tf.Tensor:
    """Returns anchors or a variance in a form that broadcasts against the flat rows."""
    if isinstance(other, tf.RaggedTensor):
        if pairwise:
            raise ValueError(f"{name} is ragged, but must be dense for pairwise coding")
        if other.shape.rank != rows.shape.rank:
            raise ValueError(
                f"ragged {name} has shape {other.shape}, but must have the rank of {rows.shape}"
            )
        return ragged.values_like(
            name, other.with_values(ragged.flat_rows(name, other, columns)), rows
        )
    other = arguments.as_coordinates(name, other, real)
    if other.shape.rank is None or rows.shape.rank is None:
        raise ValueError(f"{name} and the ragged rows beside it must have known ranks")
    if pairwise and other.shape.rank > 2:
        other = tf.expand_dims(other, -3)
    inner_rank = rows.shape.rank - 2 + pairwise
    if other.shape.rank <= inner_rank:
        return other
    if other.shape.rank > inner_rank + 2:
        raise ValueError(f"{name} has more dimensions than ragged rows of shape {rows.shape}")
    return ragged.broadcast(
        name, other[None] if other.shape.rank == inner_rank + 1 else other, rows
    )


def _gradients(
    formula: Callable[..., tf.Tensor], op: tf.Operation, gradient: tf.Tensor
) -> list[tf.Tensor | None]:
    settings = gradients.attributes_of(op, "box_format", "pixel_offset", *_ROTATED_SETTINGS)
    gradient = tf.convert_to_tensor(gradient)
    wanted = [i for i in range(len(op.inputs)) if _tf_private.wants_gradient(op, i)]

    def code(*sources: tf.Tensor) -> tf.Tensor:
        inputs = list(op.inputs)
        for position, source in zip(wanted, sources, strict=True):
            inputs[position] = source
        operands = stock.paired(inputs) if op.get_attr("pairwise") else inputs
        spread = (
            gradients.spread(x, gradient) if i in wanted else x for i, x in enumerate(operands)
        )
        return formula(*spread, **settings)

    found = iter(gradients.pull_back(code, [op.inputs[i] for i in wanted], gradient))
    return [next(found) if i in wanted else None for i in range(len(op.inputs))]


@tf.RegisterGradient("TfRoi>EncodeBoxes")
def _encode_gradient(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor | None]:
    return _gradients(stock.encode, op, gradient)


@tf.RegisterGradient("TfRoi>DecodeBoxes")
def _decode_gradient(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor | None]:
    cap = float(op.get_attr("max_log_scale"))
    return _gradients(functools.partial(stock.decode, max_log_scale=cap), op, gradient)
