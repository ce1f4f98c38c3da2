"""What the region operators share: their inputs, and the shape of their gradients."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core import arguments, gradients, padded, ragged
from tf_roi.core.arguments import TensorLike
from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import tensors


class GivenBoxes(NamedTuple):
    """The arguments that say where to crop, in any form that a function takes."""

    boxes: TensorLike
    box_indices: TensorLike | None = None
    boxes_per_image: TensorLike | None = None
    levels: TensorLike | None = None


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
    op: Callable[[BoxInputs], Any], feature_type: tf.DType, box_format: BoxFormat, given: GivenBoxes
) -> Any:
    """Calls `op` with dense inputs. Ragged boxes make each of its results ragged."""
    real = tf.float64 if feature_type == tf.float64 else tf.float32
    boxes, box_indices, boxes_per_image, levels = given
    names_images = box_indices is not None or boxes_per_image is not None
    if isinstance(boxes, Mapping):
        if names_images:
            raise ValueError(
                "the labels of a dict of boxes mark its padding, so box_indices and "
                "boxes_per_image must not be given"
            )
        return _crop_labelled(op, real, box_format, given)
    if isinstance(boxes, tf.RaggedTensor):
        if names_images:
            raise ValueError(
                "ragged boxes already name their images, so box_indices and boxes_per_image must "
                "not be given"
            )
        rows = ragged.box_rows("boxes", boxes, box_format.columns)
        if isinstance(levels, tf.RaggedTensor):
            levels = ragged.values_like("levels", levels, boxes)
        flat = GivenBoxes(rows, boxes_per_image=boxes.row_lengths(), levels=levels)
        return tf.nest.map_structure(boxes.with_values, crop(op, real, box_format, flat))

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
    op: Callable[[BoxInputs], Any], real: tf.DType, box_format: BoxFormat, given: GivenBoxes
) -> Any:
    """Keras's dict may have padding between its boxes, which only flat rows can express."""
    columns, levels = box_format.columns, given.levels
    boxes = padded.without_labels("boxes", given.boxes, real, columns)
    _, labels = padded.split_dict("boxes", given.boxes)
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
            return tf.reshape(crops, leading + tensors.sizes(crops, 2 + box_format.axes)[1:])

    images = tf.reshape(tensors.choose(labels >= 0, images, -1), [-1])
    levels = None if levels is None else tf.reshape(arguments.as_indices("levels", levels), [-1])
    flat = GivenBoxes(tf.reshape(boxes, [-1, columns]), box_indices=images, levels=levels)
    return tf.nest.map_structure(restore, crop(op, real, box_format, flat))


class RecordedOp:
    """A region op as its gradient function sees it, with its flat inputs sorted out."""

    def __init__(self, op: tf.Operation, own_attributes: Sequence[str] = ()) -> None:
        shared = ("output_size", "box_format", "scales", "min_areas", "channels_first")
        get_attr = _tf_private.attribute_reader(op)
        self.attributes = gradients.attributes_of(op, *shared, *own_attributes)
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
