"""What the region operators share: their inputs, and the shape of their gradients."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core import arguments, gradients, padded, ragged
from tf_roi.core.arguments import TensorLike
from tf_roi.core.checks import axes_of, columns_of
from tf_roi.core.maths import tensors


class BoxInputs(NamedTuple):
    """The inputs of a raw op that follow the maps. Each list has one tensor or none."""

    boxes: tf.Tensor
    box_indices: list[tf.Tensor]
    boxes_per_image: list[tf.Tensor]
    levels: list[tf.Tensor]
    winners: list[tf.Tensor]


def as_maps(features: Sequence[TensorLike], takes_bytes: bool = False) -> list[tf.Tensor]:
    maps = [arguments.as_features("features", level, takes_bytes) for level in features]
    if any(level.dtype != maps[0].dtype for level in maps[1:]):
        names = ", ".join(level.dtype.name for level in maps)
        raise TypeError(f"features has levels of types {names}, but they must have one type")
    return maps


def crop(
    op: Callable[[BoxInputs], Any],
    feature_type: tf.DType,
    box_format: str,
    boxes: TensorLike,
    box_indices: TensorLike | None,
    boxes_per_image: TensorLike | None,
    levels: TensorLike | None = None,
) -> Any:
    """Calls `op` with dense inputs. Ragged boxes make each of its results ragged."""
    real = tf.float64 if feature_type == tf.float64 else tf.float32
    if isinstance(boxes, Mapping):
        if box_indices is not None or boxes_per_image is not None:
            raise ValueError(
                "the labels of a dict of boxes mark its padding, so box_indices and "
                "boxes_per_image must not be given"
            )
        return _crop_labelled(op, feature_type, box_format, boxes, levels, real)
    if isinstance(boxes, tf.RaggedTensor):
        if box_indices is not None or boxes_per_image is not None:
            raise ValueError(
                "ragged boxes already name their images, so box_indices and boxes_per_image must "
                "not be given"
            )
        rows = ragged.box_rows("boxes", boxes, columns_of(box_format))
        if isinstance(levels, tf.RaggedTensor):
            levels = ragged.values_like("levels", levels, boxes)
        results = crop(op, feature_type, box_format, rows, None, boxes.row_lengths(), levels)
        return tf.nest.map_structure(boxes.with_values, results)

    def optional(name: str, value: TensorLike | None) -> list[tf.Tensor]:
        return [] if value is None else [arguments.as_indices(name, value)]

    return op(
        BoxInputs(
            arguments.as_coordinates("boxes", boxes, real),
            optional("box_indices", box_indices),
            optional("boxes_per_image", boxes_per_image),
            optional("levels", levels),
            [],
        )
    )


def _crop_labelled(
    op: Callable[[BoxInputs], Any],
    feature_type: tf.DType,
    box_format: str,
    labelled: Mapping[str, Any],
    levels: TensorLike | None,
    real: tf.DType,
) -> Any:
    """Keras's dict may have padding between its boxes, which only flat rows can express."""
    columns = columns_of(box_format)
    boxes = padded.without_labels("boxes", labelled, real, columns)
    labels = padded.split_dict("boxes", labelled)[1]
    if isinstance(boxes, tf.RaggedTensor):
        images, restore = boxes.value_rowids(), boxes.with_values
        levels = None if levels is None else ragged.values_like("levels", levels, boxes)
        boxes, labels = boxes.values, labels.values
    else:
        if not boxes.shape.is_compatible_with([None, None, columns]):
            raise ValueError(
                f"the dict's boxes have shape {boxes.shape}, but must be [B, N, {columns}]"
            )
        leading = tensors.sizes(boxes, 3)[:2]
        images = tf.cast(tf.range(leading[0]), tf.int64)[:, None]

        def restore(crops: tf.Tensor) -> tf.Tensor:
            return tf.reshape(crops, leading + tensors.sizes(crops, 2 + axes_of(box_format))[1:])

    images = tf.reshape(tensors.choose(labels >= 0, images, -1), [-1])
    levels = None if levels is None else tf.reshape(arguments.as_indices("levels", levels), [-1])
    results = crop(
        op, feature_type, box_format, tf.reshape(boxes, [-1, columns]), images, None, levels
    )
    return tf.nest.map_structure(restore, results)


class RecordedOp:
    """A region op as its gradient function sees it, with its flat inputs sorted out."""

    def __init__(self, op: tf.Operation, own_attributes: Sequence[str] = ()) -> None:
        shared = ("output_size", "box_format", "scales", "min_areas", "channels_first")
        get_attr = _tf_private.attribute_reader(op)
        self.attributes = {name: get_attr(name) for name in (*shared, *own_attributes)}
        inputs = iter(op.inputs)

        def take(count: int) -> list[tf.Tensor]:
            return [next(inputs) for _ in range(count)]

        self.maps = take(get_attr("num_levels"))  # Or their shapes.
        self.box_inputs = BoxInputs(
            next(inputs),
            take(len(get_attr("Tindices"))),
            take(len(get_attr("Tcounts"))),
            take(len(get_attr("Tlevels"))),
            take(get_attr("num_winners")),
        )
        self._input_count = len(op.inputs)
        self.wants_maps = any(_tf_private.wants_gradient(op, i) for i in range(len(self.maps)))
        self.wants_boxes = _tf_private.wants_gradient(op, len(self.maps))

    def map_shapes(self) -> list[tf.Tensor]:
        return [gradients.shape_of(level) for level in self.maps]

    def gradients(
        self,
        maps: Sequence[tf.Tensor] | None = None,
        boxes: tf.Tensor | None = None,
        last: tf.Tensor | None = None,
    ) -> list[tf.Tensor | None]:
        """Returns one entry for each input of the op."""
        result: list[tf.Tensor | None] = [*(maps or [None] * len(self.maps)), boxes]
        result += [None] * (self._input_count - len(result))
        if last is not None:
            result[-1] = last
        return result
