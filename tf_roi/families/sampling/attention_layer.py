"""Deformable DETR's attention as a whole module."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_roi.core import arguments, checks, forms, sizes
from tf_roi.core.arguments import TensorLike
from tf_roi.core.layers import CHANNELS_LAST, OpLayer, resolve_layout
from tf_roi.core.maths import hidden, tensors
from tf_roi.core.pyramid import Pyramid
from tf_roi.families.sampling.functions import deformable_attention, level_sizes
from tf_roi.families.sampling.settings import attention_attributes

_MOST = 2**16


@keras.saving.register_keras_serializable(package="tf_roi")
class DeformableAttention(OpLayer):
    """Lets each query look at a few points near its reference, on each level of a pyramid.

    This is Deformable DETR's module, with its initial values. Its four `Dense` layers are
    `sampling_offsets`, `attention_weights`, `value_proj` and `output_proj`. The call takes:

    - `queries`, `[B, Q, C]`, with any position embedding added. The result has that shape too.
    - `values`: a list or dict of maps `[B, H_level, W_level, C']`; or their pixels as `[B, S, C']`,
      together with `map_sizes=`.
    - `references`: `[B, Q, 2]` points `(x, y)`, or `[B, Q, 4]` boxes `(x, y, w, h)` around their
      centres, as fractions of a map. `[B, Q, L, 2 or 4]` has one for each level. An offset from a
      point is in pixels of its level. One from a box is in halves of the box's side, over the
      level's number of points.
    - `padding_mask=`, which is True at padded pixels: `[B, S]`, or maps `[B, H_level, W_level]`.

    Under mixed precision, the references, the points and the softmax stay float32.

    Args:
        num_heads: It must divide C.
        num_levels: How many maps there are.
        points_per_level: Of each head: one number for all levels, or one for each.
        mode: As in `tf_roi.deformable_attention`.
        data_format: Of values that are maps.

    Example:

    >>> maps = [keras.Input((None, None, 256)) for _ in range(4)]
    >>> attention = tf_roi.layers.DeformableAttention()
    >>> attention(keras.Input((300, 256)), maps, keras.Input((300, 4))).shape
    (None, 300, 256)
    """

    def __init__(
        self,
        *,
        num_heads: int = 8,
        num_levels: int = 4,
        points_per_level: int | Sequence[int] = 4,
        mode: str = "bilinear",
        data_format: str | None = CHANNELS_LAST,
        **kwargs: Any,
    ) -> None:
        num_levels = checks.check_int("num_levels", num_levels, 1, _MOST)
        counts: Any = points_per_level
        counts = [counts] * num_levels if checks.is_one_number(counts) else counts
        if len(counts) != num_levels:
            raise ValueError(f"points_per_level is {counts!r}, but num_levels is {num_levels}")
        settings = {
            "num_heads": checks.check_int("num_heads", num_heads, 1, _MOST),
            "num_levels": num_levels,
            "points_per_level": tuple(
                checks.check_int("points_per_level", count, 1, _MOST) for count in counts
            ),
            "mode": attention_attributes(mode=mode)["mode"],
            "data_format": resolve_layout(data_format),
        }
        super().__init__(settings, **kwargs)

    def build(self, queries_shape: Any, values_shape: Any) -> None:
        heads, counts = self.settings["num_heads"], self.settings["points_per_level"]
        width = queries_shape[-1]
        if len(queries_shape) != 3 or not width or width % heads:
            raise ValueError(
                f"queries has shape {queries_shape}, but must be [B, Q, C], with a known C that "
                f"the {heads} heads divide"
            )
        shapes = list(values_shape.values()) if isinstance(values_shape, Mapping) else values_shape
        has_maps = isinstance(shapes[0], (tuple, list))
        channels = shapes[0][1 if self._channels_first else -1] if has_maps else shapes[-1]

        def dense(name: str, inputs: int, units: int, **initializers: Any) -> keras.layers.Dense:
            layer = keras.layers.Dense(units, dtype=self.dtype_policy, name=name, **initializers)
            layer.build((None, None, inputs))
            return layer

        first_offsets = keras.initializers.Constant(_star(heads, counts))
        zeros = {"kernel_initializer": "zeros"}
        self.sampling_offsets = dense(
            "sampling_offsets",
            width,
            heads * sum(counts) * 2,
            bias_initializer=first_offsets,
            **zeros,
        )
        self.attention_weights = dense("attention_weights", width, heads * sum(counts), **zeros)
        self.value_proj = dense("value_proj", channels, width)
        self.output_proj = dense("output_proj", width, width)

    def call(
        self,
        queries: TensorLike,
        values: Any,
        references: TensorLike,
        map_sizes: Any = None,
        padding_mask: Any = None,
    ) -> tf.Tensor:
        heads, counts = self.settings["num_heads"], self.settings["points_per_level"]
        values, map_sizes, padding_mask = self._flatten(values, map_sizes, padding_mask)
        values = self.value_proj(values)
        if padding_mask is not None:
            values = tf.where(padding_mask[:, :, None], tf.zeros([], values.dtype), values)
        images, pixels, width = tensors.sizes(values, 3)
        real, rows = arguments.real_type(values), [images, tensors.sizes(queries, 3)[1], heads]
        logits = tf.reshape(self.attention_weights(queries), [*rows, sum(counts)])
        offsets = tf.reshape(self.sampling_offsets(queries), [*rows, sum(counts) * 2])
        references = arguments.as_coordinates("references", references, real)
        with forms.hidden_constants([queries, references]):
            points = self._points(hidden.if_constant(references), tf.cast(offsets, real), map_sizes)
        sums = self.attend(
            tf.reshape(values, [images, pixels, heads, width // heads]),
            tf.reshape(points, [*rows, sum(counts), 2]),
            tf.nn.softmax(tf.cast(logits, real)),
            map_sizes=map_sizes,
            points_per_level=counts,
            mode=self.settings["mode"],
        )
        return self.output_proj(sums)

    attend = staticmethod(deformable_attention)

    def compute_output_shape(self, queries_shape: Any) -> Any:
        return queries_shape

    def _flatten(self, values: Any, map_sizes: Any, mask: Any) -> tuple[Any, list[tf.Tensor], Any]:
        """Returns values [B, S, C], each level's size, and a bool mask [B, S] or None."""
        if isinstance(values, (Mapping, Sequence)) == (map_sizes is not None):
            raise ValueError(
                "the levels' sizes must come from exactly one place: pass values as a list or a "
                "dict of maps, or pass flat ones with map_sizes="
            )
        if map_sizes is None:
            pyramid = Pyramid.of_levels("values", values, self.settings["data_format"])
            maps = [
                tensors.to_channels_last(x, self._channels_first) for x in pyramid.levels.values()
            ]
            values, map_sizes = _join_pixels(maps), [sizes.spatial_size(x, False) for x in maps]
            if isinstance(mask, (Mapping, Sequence)):
                mask = _join_pixels(pyramid.in_order("padding_mask", mask))
        map_sizes = level_sizes(map_sizes)
        if len(map_sizes) != (wanted := self.settings["num_levels"]):
            raise ValueError(f"there are {len(map_sizes)} levels, but num_levels is {wanted}")
        if mask is not None and not mask.shape.is_compatible_with(values.shape[:2]):
            raise ValueError(
                f"padding_mask has {mask.shape} pixels, but values has {values.shape[:2]}"
            )
        return values, map_sizes, mask if mask is None else tf.cast(mask, tf.bool)

    def _points(
        self, references: tf.Tensor, offsets: tf.Tensor, map_sizes: list[tf.Tensor]
    ) -> tf.Tensor:
        """[B, Q, M, N * 2], as the offsets are. TensorFlow is slow over a short last axis."""
        counts, shape = self.settings["points_per_level"], references.shape
        has_levels = shape.rank == 4 and shape[2] == len(counts)
        fits = shape.rank == 3 or has_levels or (shape.rank == 4 and shape[2] == 1)
        if not (fits and shape[-1] in (2, 4) and shape[:2].is_compatible_with(offsets.shape[:2])):
            raise ValueError(
                f"references has shape {shape}, but must be [B, Q, 2 or 4] or "
                f"[B, Q, {len(counts)}, 2 or 4], where [B, Q] is {offsets.shape[:2]}"
            )
        level = np.repeat(np.arange(len(counts), dtype=np.int32), 2 * np.array(counts))
        is_y = np.arange(len(level), dtype=np.int32) % 2
        numbers = shape[-1] * (len(counts) if has_levels else 1)
        table = tf.reshape(references, [*tensors.sizes(offsets, 4)[:2], 1, numbers])
        places = has_levels * level * shape[-1] + is_y
        centres = tf.gather(table, places, axis=3)
        if shape[-1] == 2:
            sides = tf.gather(tf.cast(tf.concat(map_sizes, 0), tf.int32), 2 * level + 1 - is_y)
            return centres + offsets / hidden.cast(sides, offsets.dtype)
        shares = hidden.constant(0.5 / np.array(counts)[level], offsets.dtype)
        return centres + offsets * (tf.gather(table, places + 2, axis=3) * shares)


def _join_pixels(maps: Sequence[tf.Tensor]) -> tf.Tensor:
    """[B, S, ...] from maps [B, H, W, ...]."""
    shapes = [tensors.all_sizes("a level", level) for level in maps]
    flat = ([images, height * width, *rest] for images, height, width, *rest in shapes)
    return tf.concat(list(map(tf.reshape, maps, flat)), 1)


def _star(heads: int, counts: Sequence[int]) -> np.ndarray:
    """Each head looks in a direction of its own, and each further point one pixel farther."""
    angles = 2 * np.pi * np.arange(heads) / heads
    directions = np.stack([np.cos(angles), np.sin(angles)], 1)
    steps = np.concatenate([np.arange(1, count + 1) for count in counts])
    return (
        steps[:, None] * (directions / np.abs(directions).max(1, keepdims=True))[:, None]
    ).ravel()
