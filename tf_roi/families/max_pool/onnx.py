"""Max pooling and unpooling as ONNX's MaxPool and MaxUnpool: float32, with channels first."""

from typing import Any

import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.core.maths import tensors
from tf_roi.core.onnx_form import MARK, OnnxForm
from tf_roi.families.max_pool import stock

_WINDOW = ("pool_size", "strides", "padding_size", "ceil_mode")


def _windows_mean_the_same(attributes: dict[str, Any]) -> bool:
    """Runtimes differ on a window that starts past the input, and on "same" with gaps."""
    padding = attributes["padding_size"]
    if padding and not attributes["ceil_mode"]:
        return True
    sides = zip(attributes["pool_size"], attributes["strides"], padding or (0, 0, 0), strict=False)
    return all(stride + margin <= size for size, stride, margin in sides)


def _trace_pool(inputs: tf.Tensor, **attributes: Any) -> tuple[tf.Tensor, tf.Tensor] | None:
    if inputs.dtype != tf.float32 or not _windows_mean_the_same(attributes):
        return None
    last, axes = not attributes["channels_first"], len(attributes["pool_size"])
    maps = tensors.to_layout(inputs, last, axes)
    values, indices = raw_ops.tf_roi_max_pool_with_mask(
        maps,
        name=MARK,
        **attributes | {"channels_first": True, "Tindex": tf.int64},
    )
    found = [values, tf.cast(indices, attributes["Tindex"])]
    if not values.shape[2:].is_fully_defined():
        # Where no window fits, runtimes round the count towards zero, and find one.
        lengths = tensors.sizes(maps, axes + 2)[2:]
        counts, _ = stock.place_windows(lengths, **{x: attributes[x] for x in _WINDOW})
        found = [x[(slice(None), slice(None), *map(slice, counts))] for x in found]
    values, indices = (tensors.to_channels_last(x, last, axes) for x in found)
    return values, indices


def _rewrite_pool(node: Any) -> None:
    padding = list(node["padding_size"] or ())
    border = (
        {"pads": padding * 2, "ceil_mode": node["ceil_mode"]}
        if padding
        else {"auto_pad": "SAME_UPPER"}
    )
    size, strides = list(node["pool_size"]), list(node["strides"])
    node.become("MaxPool", *node.inputs, kernel_shape=size, strides=strides, **border)
    # ONNX's indices count through the images and channels too.
    node.follow_output(
        1, "Mod", node.make("ReduceProd", node.make("Shape", node.inputs[0], start=2))
    )


def _trace_unpool(
    output_size: tf.Tensor, values: tf.Tensor, indices: tf.Tensor, *, channels_first: bool
) -> tf.Tensor | None:
    """ONNX's indices count through the whole result, so all of it is one row here. That row has a
    spare place for skipped values, and must be no shorter than the input."""
    targets, total, shape = stock.unpool_targets(output_size, indices, channels_first)
    # One skipped value more, since MaxUnpool refuses an empty input.
    targets = tf.reshape(tf.cast(tf.concat([targets, [total]], 0), tf.int64), [1, 1, 1, -1])
    size = tf.cast(tf.stack([1, tf.maximum(total + 1, tf.size(targets))]), tf.int64)

    def unpool(flat: tf.Tensor) -> tf.Tensor:
        row = tf.reshape(tf.pad(tf.cast(flat, tf.float32), [[0, 1]]), [1, 1, 1, -1])
        row = raw_ops.tf_roi_max_unpool(size, row, targets, channels_first=True, name=MARK)
        return tf.reshape(row, [-1])[:total]

    flat = tf.reshape(values, [tf.size(values)])
    if values.dtype != tf.float64:
        return tf.cast(tf.reshape(unpool(flat), shape), values.dtype)
    # Runtimes unpool float32 only. So it moves the values' places, in two parts that it can hold.
    places = tf.range(1, tf.size(flat) + 1)
    high, low = (tf.cast(unpool(part), tf.int32) for part in (places // 2**16, places % 2**16))
    return tf.reshape(tf.gather(tf.pad(flat, [[1, 0]]), high * 2**16 + low), shape)


def _rewrite_unpool(node: Any) -> None:
    size, values, indices = node.inputs
    shape = node.make("Concat", node.constant(1, 1), size, axis=0)
    node.become("MaxUnpool", values, indices, shape, kernel_shape=[1, 1], strides=[1, 1])


MAX_POOL = OnnxForm("TfRoi>MaxPoolWithMask", _trace_pool, _rewrite_pool)
MAX_UNPOOL = OnnxForm("TfRoi>MaxUnpool", _trace_unpool, _rewrite_unpool)
