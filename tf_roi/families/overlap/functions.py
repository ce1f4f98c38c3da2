"""The overlap of boxes, and its gradients."""

from typing import Any

import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.core import arguments, checks, forms, gradients, padded
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.core.maths import hidden
from tf_roi.families.overlap import gaussians, stock
from tf_roi.families.overlap.settings import overlap_attributes

_ATTRIBUTES = ("box_format", "mode", "pairwise")
_BOX_IOU = forms.Op(raw_ops.tf_roi_box_iou, stock.box_iou)


@has_layer("BoxIoU")
def box_iou(
    boxes: TensorLike,
    others: TensorLike,
    *,
    box_format: str,
    pairwise: bool = True,
    mode: str = "iou",
    name: str | None = None,
) -> tf.Tensor:
    """Measures how much boxes overlap.

    It is differentiable in both arguments, so `1 - box_iou(..., pairwise=False)` is a loss.

    Args:
        boxes: `[..., N, 4]`. An inverted one has no area. One that is not finite gives NaN.
        others: `[..., M, 4]`. The leading dimensions broadcast against those of `boxes`.
        box_format: Of both; any that `roi_align` takes.
        pairwise: Whether to pair every box with every other. If not, all the dimensions before the
            last broadcast, and the rows pair up.
        mode: `"iou"`, the intersection over the union; `"ioa"`, over the area of `boxes`; `"ios"`,
            over the smaller of the two areas; `"giou"`, `"diou"` or `"ciou"`, as in torchvision; or
            `"probiou"`, which compares the boxes as Gaussians, and has a slope even if they are
            apart. Rotated boxes have the first three and the last, and volumes the first four.
        name: A name for the op.

    Returns:
        `[..., N, M]`, or without `pairwise` one number for each row. float32, or float64 if an
        argument is.

    Example:

    >>> others = [[0, 0, 2, 2], [5, 5, 6, 6]]
    >>> tf_roi.box_iou([[0, 0, 4, 2]], others, box_format="xyxy").numpy().tolist()
    [[0.5, 0.0]]
    """
    attributes = overlap_attributes(box_format, pairwise, mode)
    real = arguments.real_type(boxes, others)
    columns = attributes["box_format"].columns
    boxes, others = (
        arguments.as_coordinates(own, padded.without_labels(own, given, real, columns), real)
        for own, given in (("boxes", boxes), ("others", others))
    )
    if attributes["mode"] != "probiou":
        return _BOX_IOU(boxes, others, name=name or "box_iou", **attributes)
    _check_shapes({"boxes": boxes.shape, "others": others.shape}, attributes)
    with tf.name_scope(name or "box_iou"), forms.hidden_constants([boxes, others]):
        boxes, others = hidden.if_constant(boxes), hidden.if_constant(others)
        pairs = stock.paired(boxes, others) if attributes["pairwise"] else (boxes, others)
        return gaussians.probiou(*pairs, attributes["box_format"])


def _check_shapes(shapes: dict[str, tf.TensorShape], attributes: dict[str, Any]) -> None:
    """For the mode that has no op to do so."""
    box_format, pairwise = attributes["box_format"], attributes["pairwise"]
    for name, shape in shapes.items():
        checks.check_columns(name, shape, box_format.columns, f"as {box_format} ")
        if pairwise and shape.rank == 1:
            raise ValueError(f"{name} has shape {shape}, but with pairwise must be a list of boxes")
    checks.check_broadcast(shapes, 1 + pairwise)


@tf.RegisterGradient("TfRoi>BoxIou")
def _box_iou_gradient(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor]:
    found = raw_ops.tf_roi_box_iou_grad(
        *op.inputs, gradient, **gradients.attributes_of(op, *_ATTRIBUTES)
    )
    return list(map(gradients.sum_to, found, op.inputs))


@tf.RegisterGradient("TfRoi>BoxIouGrad")
def _box_iou_grad_gradient(op: tf.Operation, *upstream: tf.Tensor) -> list[tf.Tensor]:
    """Second derivatives are rare, so they come from the stock form."""
    settings, given = gradients.attributes_of(op, *_ATTRIBUTES), op.inputs[0].dtype
    # As in the kernel. In float32, nearly parallel edges would cross anywhere.
    real = tf.float64 if settings["box_format"].is_rotated else given

    def measure(*lists: tf.Tensor) -> tf.Tensor:
        return tf.cast(stock.box_iou(*(tf.cast(x, real) for x in lists), **settings), given)

    def first_order(*inputs: tf.Tensor) -> list[tf.Tensor]:
        shapes = map(tf.shape, op.outputs)
        lists = [tf.broadcast_to(x, shape) for x, shape in zip(inputs[:2], shapes, strict=True)]
        return gradients.pull_back(measure, lists, inputs[2])

    return gradients.pull_back(first_order, op.inputs, list(map(tf.convert_to_tensor, upstream)))
