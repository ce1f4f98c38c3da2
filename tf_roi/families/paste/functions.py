"""Pasting masks into images, and its gradients."""

from typing import Any

import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.core import arguments, forms, padded, ragged, sizes
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.core.checks import IntOrPair
from tf_roi.families.paste import stock
from tf_roi.families.paste.settings import MAX_IMAGE_SIDE, paste_attributes

_PASTE = forms.Op(raw_ops.tf_roi_paste_masks, stock.paste_masks)


@has_layer("MaskPaster")
def paste_masks(
    masks: TensorLike,
    boxes: TensorLike,
    image_size: IntOrPair | TensorLike,
    *,
    box_format: str,
    boxes_per_image: TensorLike | None = None,
    threshold: float | None = 0.5,
    name: str | None = None,
) -> tf.Tensor | tf.RaggedTensor:
    """Stretches each mask over its box, in a plane the size of the image. It inverts `roi_align`.

    Args:
        masks: Probabilities `[..., h, w]`. Ragged `[B, None, h, w]` if the boxes are.
        boxes: `[..., 4]`, one for each mask. One without area gives an empty plane.
        image_size: `(H, W)`, or one integer for both, at most 65,536. May be a tensor.
        box_format: An upright one. Relative boxes are fractions of the image.
        boxes_per_image: `[B]`, for boxes of `[B, N, 4]`: the rows before the padding.
        threshold: A pixel is set from this probability on. None gives the probabilities, which are
            differentiable in the masks.
        name: A name for the op.

    Returns:
        `[..., H, W]`: bool, or without a threshold float32, or float64 if the masks are.

    Raises:
        tf.errors.InvalidArgumentError: For a bad count, or a box that is not finite. On a GPU, its
            plane is empty instead, or NaN without a threshold.

    Example:

    >>> planes = tf_roi.paste_masks([[[0.9]]], [[1, 0, 3, 1]], (2, 4), box_format="xyxy")
    >>> planes[0].numpy().astype(int).tolist()
    [[0, 1, 1, 0], [0, 0, 0, 0]]
    """
    attributes = paste_attributes(box_format, threshold)
    real = arguments.real_type(masks)
    boxes = padded.without_labels("boxes", boxes, real, 4)

    def paste(masks: TensorLike, boxes: TensorLike) -> tf.Tensor:
        boxes, counts = padded.with_counts("boxes", boxes, boxes_per_image, real, 4)
        return _PASTE(
            sizes.as_size("image_size", image_size, MAX_IMAGE_SIDE),
            arguments.as_real("masks", masks, real),
            boxes,
            counts,
            Tplanes=real if threshold is None else tf.bool,
            name=name or "paste_masks",
            **attributes,
        )

    if not isinstance(boxes, tf.RaggedTensor):
        return paste(masks, boxes)
    return boxes.with_values(paste(*ragged_rows(masks, boxes, boxes_per_image)))


def ragged_rows(
    masks: TensorLike, boxes: tf.RaggedTensor, boxes_per_image: TensorLike | None
) -> tuple[tf.Tensor, tf.Tensor]:
    """The masks and the boxes of all images, one after the other."""
    if boxes_per_image is not None:
        raise ValueError("boxes is ragged, so boxes_per_image must not be given")
    return ragged.values_like("masks", masks, boxes), ragged.box_rows("boxes", boxes, 4)


def _other_direction(op: tf.Operation, reverse: Any, gradient: tf.Tensor, **more: Any) -> list[Any]:
    _, planes, boxes, *counts = op.inputs
    size = sizes.of_axes(planes, (-2, -1))
    found = reverse(size, gradient, boxes, counts, box_format=op.get_attr("box_format"), **more)
    return [None, found, None, *[None] * len(counts)]


@tf.RegisterGradient("TfRoi>PasteMasks")
def _paste_gradient(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor | None]:
    if op.get_attr("threshold"):
        return [None] * len(op.inputs)
    return _other_direction(op, raw_ops.tf_roi_paste_masks_grad, gradient)


@tf.RegisterGradient("TfRoi>PasteMasksGrad")
def _paste_grad_gradient(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor | None]:
    return _other_direction(
        op, raw_ops.tf_roi_paste_masks, gradient, threshold=[], Tplanes=gradient.dtype
    )
