"""Deformable convolution: the sampler, and then a matrix product."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core import arguments, checks, forms, sizes
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.core.checks import IntOrPair
from tf_roi.core.maths import hidden, tensors
from tf_roi.core.maths.tensors import Size, larger
from tf_roi.families.sampling.op import SAMPLE
from tf_roi.families.sampling.settings import attention_attributes, window_settings


@has_layer("DeformConv2D")
def deform_conv2d(
    inputs: TensorLike,
    offsets: TensorLike,
    kernel: TensorLike,
    *,
    mask: TensorLike | None = None,
    strides: IntOrPair = 1,
    padding: str | IntOrPair = "valid",
    dilation_rate: IntOrPair = 1,
    data_format: str = "channels_last",
    name: str | None = None,
) -> tf.Tensor:
    """A convolution in which each tap of each window is moved, as in torchvision.

    It is differentiable in all four tensors. With channels first, those of the offsets and the mask
    come first too.

    Args:
        inputs: `[B, H, W, C]`; float16, bfloat16, float32 or float64. Outside it there are zeros.
        offsets: `[B, H', W', G * h * w * 2]`, at the result's size. For each of G groups of the
            input's channels, and then each tap in row-major order, it has `(dy, dx)` in pixels.
        kernel: `[h, w, C / groups, F]`, as in Keras.
        mask: `[B, H', W', G * h * w]`, a factor for each of those taps.
        strides: One integer, or `(height, width)`.
        padding: `"valid"`, `"same"`, or the pixels on each side: one integer, or a pair.
        dilation_rate: One integer, or `(height, width)`.
        data_format: `"channels_last"` or `"channels_first"`.
        name: A name for the ops.

    Returns:
        `[B, H', W', F]`, with the inputs' type.

    Example:

    >>> ramp, one = tf.reshape(tf.range(4.0), [1, 1, 4, 1]), tf.ones([1, 1, 1, 1])
    >>> half_to_the_right = tf.broadcast_to([0, 0.5], [1, 1, 4, 2])
    >>> tf_roi.deform_conv2d(ramp, half_to_the_right, one).numpy().ravel().tolist()
    [0.5, 1.5, 2.5, 1.5]
    """
    settings = window_settings(strides, padding, dilation_rate)
    channels_first = checks.is_channels_first(data_format)
    inputs = arguments.as_features("inputs", inputs)
    real = arguments.real_type(inputs)
    given = {"inputs": inputs, "offsets": arguments.as_real("offsets", offsets, real)}
    given |= {} if mask is None else {"mask": arguments.as_real("mask", mask, real)}
    kernel = _with_rank_4("kernel", arguments.as_real("kernel", kernel, inputs.dtype))
    with tf.name_scope(name or "deform_conv2d"), forms.hidden_constants(list(given.values())):
        maps = {
            key: tensors.to_channels_last(_with_rank_4(key, x), channels_first)
            for key, x in given.items()
        }
        sides = zip(
            tensors.sizes(maps["inputs"], 4)[1:3], tensors.sizes(kernel, 4)[:2], strict=True
        )
        y, x = (_Axis.of(*own, **more) for own, more in zip(sides, settings, strict=True))
        with tf.control_dependencies(_check_shapes(y, x, kernel, **maps)):
            columns = _columns(y, x, **maps)
        result = _multiply(columns, hidden.if_constant(kernel))
        images, filters = tensors.sizes(inputs, 4)[0], tensors.sizes(kernel, 4)[3]
        result = tf.reshape(result, [images, y.windows, x.windows, filters])
        return tensors.to_layout(result, channels_first)


class _Axis(NamedTuple):
    windows: Size
    taps: Size
    stride: int
    dilation: int
    margin: Size  # Before the first pixel.

    @classmethod
    def of(cls, length: Size, taps: Size, stride: int, dilation: int, margin: Any) -> "_Axis":
        reach = (taps - 1) * dilation + 1
        if margin is None:
            windows = (length + stride - 1) // stride
            margin = larger((windows - 1) * stride + reach - length, 0) // 2
        else:
            windows = (length + 2 * margin - reach) // stride + 1
        return cls(windows, taps, stride, dilation, margin)

    def pixels(self, tap: tf.Tensor) -> tf.Tensor:
        """[windows, len(tap)]: where these taps lie before they are moved."""
        return tf.range(self.windows)[:, None] * self.stride + (tap * self.dilation - self.margin)


def _with_rank_4(name: str, tensor: tf.Tensor) -> tf.Tensor:
    if tensor.shape.rank not in (4, None):
        raise ValueError(f"{name} has shape {tensor.shape}, but must have rank 4")
    return tensor if tensor.shape.rank else tf.ensure_shape(tensor, [None] * 4)


def _check_shapes(
    y: _Axis, x: _Axis, kernel: tf.Tensor, inputs: tf.Tensor, offsets: tf.Tensor, mask: Any = None
) -> list[Any]:
    """Raises for what is known by now, and returns assertions for the rest."""
    images, _, _, channels = tensors.sizes(inputs, 4)
    _, _, of_group, filters = tensors.sizes(kernel, 4)
    *leading, numbers = tensors.sizes(offsets, 4)
    taps, groups = larger(y.taps * x.taps, 1), channels // larger(of_group, 1)
    offset_groups = numbers // (2 * taps)
    needs = {
        "the kernel and the inputs' channels must not be empty": [
            y.taps * x.taps * of_group * channels > 0
        ],
        "the inputs, with their padding, must hold one window": [y.windows > 0, x.windows > 0],
        "the kernel's channels must divide the inputs' into groups, and those the filters": [
            groups * of_group == channels,
            filters % larger(groups, 1) == 0,
        ],
        "offsets must have the batch size, the height and the width of the result": [
            a == b for a, b in zip(leading, (images, y.windows, x.windows), strict=True)
        ],
        "offsets must have 2 * h * w channels for each of some groups that divide the inputs'": [
            offset_groups > 0,
            offset_groups * 2 * taps == numbers,
            channels % larger(offset_groups, 1) == 0,
        ],
    }
    if mask is not None:
        wanted = zip(tensors.sizes(mask, 4), [*leading, numbers // 2], strict=True)
        needs["mask must have one factor for each pair of offsets"] = [a == b for a, b in wanted]
    shown = {"inputs": inputs, "offsets": offsets, "kernel": kernel, "mask": mask}
    shapes = ", ".join(f"{key} {own.shape}" for key, own in shown.items() if own is not None)
    assertions = []
    for need, conditions in needs.items():
        message = f"{need}. With the channels last, the shapes are: {shapes}"
        if any(condition is False for condition in conditions):
            raise ValueError(message)
        # Where nothing can raise, the reshapes fail instead.
        if not (forms.is_exporting() or _tf_private.is_compiling()):
            assertions += [tf.Assert(own, [message]) for own in conditions if own is not True]
    return assertions


def _columns(y: _Axis, x: _Axis, inputs: tf.Tensor, offsets: tf.Tensor, mask: Any = None) -> Any:
    """[B * H' * W', h * w, C]. A tap is a query of the sampler, and a group of offsets a head."""
    images, height, width, channels = tensors.sizes(inputs, 4)
    taps, windows = y.taps * x.taps, y.windows * x.windows
    groups = tensors.sizes(offsets, 4)[3] // (2 * taps)

    def by_tap(of_groups: tf.Tensor, numbers: int) -> tf.Tensor:
        """Puts the groups after the taps."""
        shape = [images * windows, groups, taps, numbers]
        return tf.transpose(tf.reshape(hidden.if_constant(of_groups), shape), [0, 2, 1, 3])

    # With the numbers of one window along one axis, since TensorFlow is slow over a short one.
    number = tf.range(groups * taps * 2)
    tap, is_x = number // 2 % taps, number % 2
    rows, columns = y.pixels(tap // x.taps) * (1 - is_x), x.pixels(tap % x.taps) * is_x
    places = hidden.cast(rows, offsets.dtype)[:, None] + hidden.cast(columns, offsets.dtype)
    shape = [images, windows * taps, groups, 1]
    # A slice would take five times as long to put x first.
    points = tf.reverse(by_tap(hidden.if_constant(offsets) + places, 2), [3])
    weights = tf.ones(shape, offsets.dtype) if mask is None else tf.reshape(by_tap(mask, 1), shape)
    samples = SAMPLE(
        [sizes.spatial_size(inputs, False)],
        tf.reshape(inputs, [images, height * width, groups, channels // groups]),
        tf.reshape(points, [*shape, 2]),
        [weights],
        name="sample",
        **attention_attributes([1], units="pixels"),
    )
    return tf.reshape(samples, [images * windows, taps, channels])


def _multiply(columns: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """Returns what has the order of [B * H' * W', F]."""
    windows, taps, channels = tensors.sizes(columns, 3)
    _, _, of_group, filters = tensors.sizes(kernel, 4)
    groups, depth = channels // of_group, taps * of_group
    if isinstance(groups, int) and groups == 1:
        return tf.reshape(columns, [windows, depth]) @ tf.reshape(kernel, [depth, filters])
    columns = tf.transpose(tf.reshape(columns, [windows, taps, groups, of_group]), [2, 0, 1, 3])
    kernels = tf.transpose(tf.reshape(kernel, [depth, groups, filters // groups]), [1, 0, 2])
    return tf.transpose(tf.reshape(columns, [groups, windows, depth]) @ kernels, [1, 0, 2])
