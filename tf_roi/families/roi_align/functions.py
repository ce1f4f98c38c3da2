"""RoIAlign on one feature map or on a pyramid, and its gradients."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi._library import raw_ops
from tf_roi.core import forms, gradients
from tf_roi.core.arguments import BYTE_TYPES, TensorLike, has_layer
from tf_roi.core.box_format import Kind
from tf_roi.core.checks import IntOrPair
from tf_roi.core.pyramid import Levels, Pyramid, Strides
from tf_roi.core.regions import inputs as regions
from tf_roi.core.regions.inputs import GivenBoxes
from tf_roi.core.regions.settings import pyramid_attributes, single_level_attributes
from tf_roi.families.roi_align import onnx, stock
from tf_roi.families.roi_align.settings import MAXIMA, align_attributes
from tf_roi.families.roi_align.stock_axes import Sampling

_OWN_ATTRIBUTES = (*Sampling._fields, "mosaic", "position_sensitive")
_ROI_ALIGN = forms.Op(raw_ops.tf_roi_roi_align, stock.roi_align, onnx.ROI_ALIGN)


@has_layer("RoIAlign")
def roi_align(
    features: TensorLike,
    boxes: TensorLike,
    output_size: IntOrPair,
    *,
    box_format: str,
    box_indices: TensorLike | None = None,
    boxes_per_image: TensorLike | None = None,
    spatial_scale: float | Sequence[float] = 1.0,
    sampling_ratio: int = 0,
    aligned: bool = True,
    mode: str = "avg",
    position_sensitive: bool = False,
    data_format: str = "channels_last",
    name: str | None = None,
) -> tf.Tensor | tf.RaggedTensor:
    """Crops each box from a feature map and resamples it to one size.

    It is differentiable in the features and in the boxes.

    Args:
        features: `[B, H, W, C]`, or `[B, C, H, W]`; float16, bfloat16, float32 or float64. uint8
            and bool give float32, and a mean in an image reads them with no float copy.
            A volume is `[B, D, H, W, C]`, or `[B, C, D, H, W]`.
        boxes: `[B, N, 4]`; ragged `[B, None, 4]`; `[K, 5]`, with the image index first;
            `[K, 4]`, with `box_indices` or `boxes_per_image` unless B is 1; or Keras's dict of
            `"boxes"` and `"labels"`, where a negative label is padding.
        output_size: `(h, w)`, or one integer for both. At most 4096. A volume's is `(d, h, w)`.
        box_format: `"xyxy"`, `"yxyx"`, `"xywh"`, `"center_xywh"` or `"center_yxhw"`. After
            `"rel_"`, the coordinates are fractions of the map. Rotated boxes have five numbers in
            place of four, as `"center_xywhr_deg_ccw"`, or with `rad` or `cw`. Boxes in a volume
            have six, as `"xyzxyz"` or `"zyxzyx"`.
        box_indices: `[K]`, each box's image. -1 marks padding, which gives zeros.
        boxes_per_image: `[B]`. For `[K, 4]` boxes, the consecutive rows of each image. For
            `[B, N, 4]` boxes, the rows before the padding.
        spatial_scale: Map pixels per box pixel: 1 / 16 for a map of stride 16. A volume may have
            one for each of `(D, H, W)`.
        sampling_ratio: Samples per bin along each axis, at most 1024. 0 or -1 takes about one per
            map pixel.
        aligned: Whether pixel centres lie at half-integers. False is the legacy form.
        mode: `"avg"`, `"exact"` (the mean with no samples), `"max"` (the largest sample) or
            `"onnx_max"` (the largest weighted corner). Volumes have the first two, and rotated
            boxes the first.
        position_sensitive: Whether bin `(i, j)` of the result's channel `c` reads the channel
            `(c * h + i) * w + j`, as in R-FCN. For the two means of upright boxes.
        data_format: `"channels_last"` or `"channels_first"`.
        name: A name for the op.

    Returns:
        The crops, with the features' type: the boxes' leading dimensions and then `[h, w, C]`, or
        `[C, h, w]`. Ragged if the boxes are.

    Raises:
        ValueError, TypeError: For wrong shapes, types or settings.
        tf.errors.InvalidArgumentError: For a bad box, index or count. On a GPU, such a box gives
            a crop of NaN instead.

    Example:

    >>> ramp = tf.reshape(tf.range(16.0), [1, 4, 4, 1])
    >>> crops = tf_roi.roi_align(ramp, [[1, 1, 3, 3]], 2, box_format="xyxy")
    >>> crops[0, :, :, 0].numpy().tolist()
    [[5.0, 6.0], [9.0, 10.0]]
    """
    attributes = align_attributes(
        output_size,
        box_format,
        sampling_ratio=sampling_ratio,
        aligned=aligned,
        mode=mode,
        position_sensitive=position_sensitive,
        data_format=data_format,
    )
    attributes |= single_level_attributes(spatial_scale, attributes["box_format"])
    return align([features], GivenBoxes(boxes, box_indices, boxes_per_image), attributes, name)


@has_layer("MultilevelRoIAlign")
def multilevel_roi_align(
    features: Levels,
    boxes: TensorLike,
    output_size: IntOrPair,
    *,
    box_format: str,
    strides: Strides,
    box_indices: TensorLike | None = None,
    boxes_per_image: TensorLike | None = None,
    levels: TensorLike | None = None,
    canonical_size: float = 224,
    canonical_stride: float = 16,
    sampling_ratio: int = 0,
    aligned: bool = True,
    mode: str = "avg",
    position_sensitive: bool = False,
    data_format: str = "channels_last",
    name: str | None = None,
) -> tf.Tensor | tf.RaggedTensor:
    """`roi_align` on a feature pyramid: crops each box from the level that suits its size.

    A box goes to the coarsest level with `stride <= canonical_stride * sqrt(area) /
    canonical_size`, else to the finest. In a volume, the cube root of the box's volume counts. The
    arguments not listed here are those of `roi_align`.

    Args:
        features: A list or dict of maps `[B, H_level, W_level, C]`, or with channels first.
        boxes: In image pixels. Relative ones are fractions of the finest map times its stride.
        strides: Image pixels per map pixel; a list, or a dict with the keys of `features`. A
            volume's level may have one for each axis, and then their geometric mean is its stride.
        levels: Optional, one for each box: its level's position in the list, which overrides the
            rule. A dict's levels are numbered from the finest.
        canonical_size: The side of a square box that just reaches `canonical_stride`.
        canonical_stride: See `canonical_size`.

    Returns:
        The crops, in the order of the boxes and shaped as for `roi_align`.

    Example:

    >>> maps = {"p3": tf.fill([1, 64, 64, 1], 3.0), "p4": tf.fill([1, 32, 32, 1], 4.0)}
    >>> boxes = [[[0, 0, 100, 100], [0, 0, 224, 224]]]
    >>> crops = tf_roi.multilevel_roi_align(
    ...     maps, boxes, 7, box_format="xyxy", strides={"p3": 8, "p4": 16}
    ... )
    >>> crops.shape, crops[0, :, 0, 0, 0].numpy().round().tolist()
    (TensorShape([1, 2, 7, 7, 1]), [3.0, 4.0])
    """
    attributes = align_attributes(
        output_size,
        box_format,
        sampling_ratio=sampling_ratio,
        aligned=aligned,
        mode=mode,
        position_sensitive=position_sensitive,
        data_format=data_format,
    )
    axes = attributes["box_format"].axes
    pyramid = Pyramid.of_strides(strides, data_format, axes)
    attributes |= pyramid_attributes(pyramid, canonical_size, canonical_stride, axes)
    given = GivenBoxes(boxes, box_indices, boxes_per_image, levels)
    return align(pyramid.in_order("features", features), given, attributes, name)


def align(
    features: list[TensorLike], given: GivenBoxes, attributes: dict[str, Any], name: str | None
) -> tf.Tensor | tf.RaggedTensor:
    maps, name = regions.as_maps(features, takes_bytes=True), name or "roi_align"
    mode, box_format = attributes["mode"], attributes["box_format"]
    if maps[0].dtype in BYTE_TYPES and (
        forms.is_exporting() or mode in MAXIMA or box_format.kind == Kind.VOLUME
    ):
        maps = _as_floats(maps)

    def op(inputs: regions.BoxInputs) -> tf.Tensor:
        if maps[0].dtype in BYTE_TYPES:
            return forms.call_native(
                raw_ops.tf_roi_roi_align_bytes, maps, *inputs, T=tf.float32, name=name, **attributes
            )
        is_fixed = mode == "avg" and attributes["sampling_ratio"] > 0
        if forms.is_exporting() and not (is_fixed or mode in MAXIMA):
            _refuse_compiled_loop_gradient([*maps, inputs.boxes])
        return _ROI_ALIGN(maps, *inputs, name=name, **attributes)

    return regions.crop(op, maps[0].dtype, box_format, given)


def _as_floats(maps: list[tf.Tensor]) -> list[tf.Tensor]:
    return [tf.cast(level, tf.float32) for level in maps]


def _refuse_compiled_loop_gradient(inputs: list[tf.Tensor]) -> None:
    if _tf_private.is_compiling() and any(map(_tf_private.is_recorded, inputs)):
        raise ValueError(
            "XLA cannot differentiate this mean in stock ops, since the length of its loop "
            "depends on the boxes. Set sampling_ratio to a positive number, such as 2, with "
            "roi_align's mode 'avg'."
        )


def _moves_with_boxes(recorded: regions.RecordedOp) -> bool:
    return recorded.wants_boxes and recorded.attributes["mode"] != "pixels"


@tf.RegisterGradient("TfRoi>RoiAlign")
def _roi_align_gradient(op: tf.Operation, crops_gradient: tf.Tensor) -> list[tf.Tensor | None]:
    recorded = regions.RecordedOp(op, _OWN_ATTRIBUTES)
    inputs, attributes = recorded.box_inputs, recorded.attributes
    if attributes["mode"] in MAXIMA and not inputs.winners:
        winners = raw_ops.tf_roi_roi_align_winners(recorded.maps, *inputs, **attributes)
        inputs = inputs._replace(winners=[winners])
    maps = boxes = None
    if recorded.wants_maps:
        maps = raw_ops.tf_roi_roi_align_grad(
            recorded.map_shapes(), *inputs, crops_gradient, **attributes
        )
    if _moves_with_boxes(recorded):
        boxes = raw_ops.tf_roi_roi_align_box_grad(
            recorded.maps, *inputs, crops_gradient, **attributes
        )
    return recorded.gradients(maps=maps, boxes=boxes)


@tf.RegisterGradient("TfRoi>RoiAlignBytes")
def _bytes_gradient(op: tf.Operation, crops_gradient: tf.Tensor) -> list[tf.Tensor | None]:
    recorded = regions.RecordedOp(op, _OWN_ATTRIBUTES)
    boxes = raw_ops.tf_roi_roi_align_box_grad(
        _as_floats(recorded.maps), *recorded.box_inputs, crops_gradient, **recorded.attributes
    )
    return recorded.gradients(boxes=boxes)


@tf.RegisterGradient("TfRoi>RoiAlignGrad")
def _roi_align_grad_gradient(op: tf.Operation, *maps: tf.Tensor) -> list[tf.Tensor | None]:
    recorded = regions.RecordedOp(op, _OWN_ATTRIBUTES)
    inputs = ([tf.convert_to_tensor(level) for level in maps], *recorded.box_inputs)
    boxes = None
    if _moves_with_boxes(recorded):
        boxes = raw_ops.tf_roi_roi_align_box_grad(*inputs, op.inputs[-1], **recorded.attributes)
    return recorded.gradients(
        boxes=boxes, last=raw_ops.tf_roi_roi_align(*inputs, **recorded.attributes)
    )


@tf.RegisterGradient("TfRoi>RoiAlignBoxGrad")
def _box_grad_gradient(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor | None]:
    """Second derivatives in the boxes are rare, so they come from the stock form."""
    recorded = regions.RecordedOp(op, _OWN_ATTRIBUTES)
    boxes, *indices = recorded.box_inputs

    def box_gradient(boxes: tf.Tensor, upstream: tf.Tensor, *maps: tf.Tensor) -> tf.Tensor:
        def crop(boxes: tf.Tensor) -> tf.Tensor:
            return stock.roi_align(maps, boxes, *indices, **recorded.attributes)

        return gradients.pull_back(crop, [boxes], upstream)[0]

    sources = [boxes, op.inputs[-1], *recorded.maps]
    boxes, upstream, *maps = gradients.pull_back_unless_zero(
        box_gradient, sources, tf.convert_to_tensor(gradient)
    )
    return recorded.gradients(maps, boxes, upstream)


tf.no_gradient("TfRoi>RoiAlignWinners")
