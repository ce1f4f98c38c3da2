"""Max pooling with a mask of indices, unpooling, and their gradients."""

import functools
from typing import Any

import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.core import arguments, forms, gradients, sizes
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.core.checks import IntOrPair, count_axes
from tf_roi.families.max_pool import onnx, stock
from tf_roi.families.max_pool.settings import MAX_SIDE, pool_attributes, unpool_attributes

_POOL_ATTRIBUTES = ("pool_size", "strides", "padding_size", "ceil_mode", "channels_first")
_POOL = forms.Op(raw_ops.tf_roi_max_pool_with_mask, stock.max_pool_with_mask, onnx.MAX_POOL)
_UNPOOL = forms.Op(raw_ops.tf_roi_max_unpool, stock.max_unpool, onnx.MAX_UNPOOL)


@has_layer("MaxPoolWithMask")
def max_pool_with_mask(
    inputs: TensorLike,
    pool_size: IntOrPair = 2,
    *,
    strides: IntOrPair | None = None,
    padding: str | IntOrPair = "valid",
    ceil_mode: bool = False,
    index_dtype: Any = "int64",
    data_format: str = "channels_last",
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Takes the maximum of each window, and says which pixel it came from.

    Args:
        inputs: `[B, H, W, C]`, or `[B, C, H, W]`; float16, bfloat16, float32 or float64. Sequences
            have `L` in place of `H, W`, and volumes have `D, H, W`.
        pool_size: The window's side on each axis, or one integer for all. If the rank of `inputs`
            is unknown, one integer means images.
        strides: Likewise. None means `pool_size`.
        padding: `"valid"`, `"same"`, or the pixels to add at both ends of each axis, which must be
            fewer than the window has. Padding never wins.
        ceil_mode: Whether to keep a last window that lies partly outside.
        index_dtype: `"int64"` or `"int32"`.
        data_format: `"channels_last"` or `"channels_first"`.
        name: A name for the op.

    Returns:
        `(values, indices)`, both `[B, h, w, C]` or `[B, C, h, w]`. An index counts in row-major
        order through one image and channel, as `y * W + x`. The first of equal values wins, and so
        does a NaN.

    Example:

    >>> ramp = tf.reshape(tf.range(9.0), [1, 3, 3, 1])
    >>> values, indices = tf_roi.max_pool_with_mask(ramp, 2, ceil_mode=True)
    >>> indices[0, :, :, 0].numpy().tolist()
    [[4, 5], [7, 8]]
    """
    maps = arguments.as_features("inputs", inputs)
    axes = sizes.count_axes("inputs", maps)
    window = pool_attributes(pool_size, strides, padding, ceil_mode, index_dtype, data_format, axes)
    index_type = tf.as_dtype(window.pop("Tindex"))
    return gradients.call_with_indices(
        lambda: _POOL(maps, Tindex=index_type, name=name or "max_pool_with_mask", **window),
        maps,
        functools.partial(raw_ops.tf_roi_max_pool_grad, **window),
    )


@has_layer("MaxUnpool")
def max_unpool(
    values: TensorLike,
    indices: TensorLike,
    output_size: IntOrPair | TensorLike,
    *,
    data_format: str = "channels_last",
    name: str | None = None,
) -> tf.Tensor:
    """Writes each value at its index in a map of zeros.

    Args:
        values: `[B, h, w, C]`, or `[B, C, h, w]`; or likewise sequences or volumes.
        indices: Integers of the same shape, as `max_pool_with_mask` gives. -1 is skipped. Of
            repeated ones, the last in row-major order wins.
        output_size: The sides of what was pooled, or one integer for all. May be a tensor.
        data_format: `"channels_last"` or `"channels_first"`.
        name: A name for the op.

    Returns:
        `[B, H, W, C]`, or `[B, C, H, W]`.

    Raises:
        tf.errors.InvalidArgumentError: For an index out of range. A GPU skips it instead.

    Example:

    >>> ramp = tf.reshape(tf.range(9.0), [1, 3, 3, 1])
    >>> values, indices = tf_roi.max_pool_with_mask(ramp, 2, ceil_mode=True)
    >>> tf_roi.max_unpool(values, indices, (3, 3))[0, :, :, 0].numpy().tolist()
    [[0.0, 0.0, 0.0], [0.0, 4.0, 5.0], [0.0, 7.0, 8.0]]
    """
    values = arguments.as_features("values", values)
    axes = sizes.count_axes("values", values)
    if values.shape.rank is None and isinstance(output_size, (tuple, list)):
        axes = count_axes([0] * len(output_size)) or axes
    return _UNPOOL(
        sizes.as_size("output_size", output_size, MAX_SIDE, axes),
        values,
        arguments.as_indices("indices", indices),
        name=name or "max_unpool",
        **unpool_attributes(data_format),
    )


def _scatter(op: tf.Operation, gradient: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    shape = gradients.shape_of(op.inputs[0])
    return raw_ops.tf_roi_max_pool_grad(
        shape, gradient, indices, **gradients.attributes_of(op, *_POOL_ATTRIBUTES)
    )


@tf.RegisterGradient("TfRoi>MaxPoolWithMask")
def _pool_gradient(op: tf.Operation, gradient: tf.Tensor, _: Any) -> list[tf.Tensor | None]:
    return [_scatter(op, gradient, op.outputs[1])]


@tf.RegisterGradient("TfRoi>MaxPoolGrad")
def _pool_grad_gradient(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor | None]:
    attributes = gradients.attributes_of(op, *_POOL_ATTRIBUTES)
    return [None, raw_ops.tf_roi_max_pool_grad_grad(gradient, op.inputs[2], **attributes), None]


@tf.RegisterGradient("TfRoi>MaxPoolGradGrad")
def _pool_grad_grad_gradient(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor | None]:
    return [_scatter(op, gradient, op.inputs[1]), None]


@tf.RegisterGradient("TfRoi>MaxUnpool")
def _unpool_gradient(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor | None]:
    first = op.get_attr("channels_first")
    return [
        None,
        raw_ops.tf_roi_max_unpool_grad(gradient, op.inputs[2], channels_first=first),
        None,
    ]


@tf.RegisterGradient("TfRoi>MaxUnpoolGrad")
def _unpool_grad_gradient(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor | None]:
    first = op.get_attr("channels_first")
    size = sizes.sides_of(op.inputs[0], first)
    return [raw_ops.tf_roi_max_unpool(size, gradient, op.inputs[1], channels_first=first), None]
