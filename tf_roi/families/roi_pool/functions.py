"""RoIPool and its gradients."""

from typing import Any

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi._library import raw_ops
from tf_roi.core import forms, gradients
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.core.checks import IntOrPair
from tf_roi.core.regions import inputs as regions
from tf_roi.core.regions.inputs import GivenBoxes
from tf_roi.core.regions.settings import single_level_attributes
from tf_roi.families.roi_align.functions import align
from tf_roi.families.roi_pool import onnx, stock
from tf_roi.families.roi_pool.settings import pool_attributes

_ROI_POOL = forms.Op(raw_ops.tf_roi_roi_pool, stock.roi_pool, onnx.ROI_POOL)
_WITH_ARGMAX = forms.Op(raw_ops.tf_roi_roi_pool_with_argmax, stock.roi_pool_with_argmax)


@has_layer("RoIPool")
def roi_pool(
    features: TensorLike,
    boxes: TensorLike,
    output_size: IntOrPair,
    *,
    box_format: str,
    box_indices: TensorLike | None = None,
    boxes_per_image: TensorLike | None = None,
    spatial_scale: float = 1.0,
    return_argmax: bool = False,
    position_sensitive: bool = False,
    data_format: str = "channels_last",
    name: str | None = None,
) -> Any:
    """Fast R-CNN's pooling: rounds each box to whole pixels, and takes the maximum of each bin.

    The arguments not listed here, and the errors, are those of `roi_align`. Both edges of a box
    are inside it. The boxes get no gradient.

    Args:
        features: `[B, H, W, C]`, or `[B, C, H, W]`.
        boxes: Upright, in any form that `roi_align` takes.
        return_argmax: Whether to return the pixel that won each bin too.
        position_sensitive: As in `roi_align`. This is R-FCN's pooling as torchvision has it: a bin
            is the mean of its pixels, the box's far edge is outside, and there is no argmax.

    Returns:
        The crops, shaped as for `roi_align`; a bin off the map is 0. With `return_argmax`,
        `(crops, argmax)`, where `argmax` is int64 `y * W + x`, or -1 for such a bin.

    Example:

    >>> ramp = tf.reshape(tf.range(16.0), [1, 4, 4, 1])
    >>> crops = tf_roi.roi_pool(ramp, [[0, 0, 3, 3]], 2, box_format="xyxy")
    >>> crops[0, :, :, 0].numpy().tolist()
    [[5.0, 7.0], [13.0, 15.0]]
    """
    attributes = pool_attributes(
        output_size, box_format, return_argmax, position_sensitive, data_format
    )
    attributes |= single_level_attributes(spatial_scale, attributes["box_format"])
    maps, given = regions.as_maps([features]), GivenBoxes(boxes, box_indices, boxes_per_image)
    if position_sensitive:
        return align(maps, given, attributes, name or "roi_pool")

    def op(inputs: regions.BoxInputs) -> Any:
        def call(chosen: forms.Op) -> Any:
            return chosen(maps, *inputs, name=name or "roi_pool", **attributes)

        def backward(shape: tf.Tensor, gradient: tf.Tensor, argmax: tf.Tensor) -> tf.Tensor:
            return _scatter([shape], inputs, attributes, argmax, gradient)[0]

        # Training keeps the argmax for the backward pass. Inference does not pay for one.
        if not (return_argmax or _tf_private.is_recorded(maps[0])):
            return call(_ROI_POOL)
        both = gradients.call_with_indices(lambda: call(_WITH_ARGMAX), maps[0], backward)
        return both if return_argmax else both[0]

    return regions.crop(op, maps[0].dtype, attributes["box_format"], given)


def _scatter(
    shapes: list[tf.Tensor],
    inputs: regions.BoxInputs,
    attributes: dict[str, Any],
    argmax: tf.Tensor,
    crops_gradient: tf.Tensor,
) -> list[tf.Tensor]:
    given = inputs._replace(winners=[argmax])
    return raw_ops.tf_roi_roi_pool_grad(shapes, *given, crops_gradient, **attributes)


def _maps_gradient(
    recorded: regions.RecordedOp, argmax: tf.Tensor, crops_gradient: tf.Tensor
) -> list[tf.Tensor | None]:
    shapes, inputs = recorded.map_shapes(), recorded.box_inputs
    return recorded.gradients(_scatter(shapes, inputs, recorded.attributes, argmax, crops_gradient))


@tf.RegisterGradient("TfRoi>RoiPool")
def _roi_pool_gradient(op: tf.Operation, crops_gradient: tf.Tensor) -> list[tf.Tensor | None]:
    recorded = regions.RecordedOp(op)
    found = recorded.box_inputs.winners or raw_ops.tf_roi_roi_pool_with_argmax(
        recorded.maps, *recorded.box_inputs, **recorded.attributes
    )
    return _maps_gradient(recorded, found[-1], crops_gradient)


@tf.RegisterGradient("TfRoi>RoiPoolWithArgmax")
def _roi_pool_with_argmax_gradient(
    op: tf.Operation, crops_gradient: tf.Tensor, _: Any
) -> list[tf.Tensor | None]:
    return _maps_gradient(regions.RecordedOp(op), op.outputs[1], crops_gradient)


@tf.RegisterGradient("TfRoi>RoiPoolGrad")
def _roi_pool_grad_gradient(op: tf.Operation, *maps: tf.Tensor) -> list[tf.Tensor | None]:
    recorded = regions.RecordedOp(op)
    dense = [tf.convert_to_tensor(level) for level in maps]
    crops = raw_ops.tf_roi_roi_pool(dense, *recorded.box_inputs, **recorded.attributes)
    return recorded.gradients(last=crops)
