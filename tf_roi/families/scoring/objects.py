"""Reads the metric's arguments: the true objects of a batch, and its detections."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from tf_roi.core import arguments, ragged

Fields = dict[str, Any]

# The first of each is ours. The others are those of KerasHub and of Keras.
_NAMES = {"scores": ("scores", "confidence", "confidences"), "counts": ("counts", "num_detections")}
_FOR_EACH_ROW = ("scores", "is_crowd", "areas")


def pick_fields(name: str, given: Any, needed: list[str], optional: list[str]) -> Fields:
    given = given._asdict() if hasattr(given, "_asdict") else given
    if not isinstance(given, Mapping):
        raise TypeError(
            f"{name} has type {type(given).__name__}, but must be a dict with {needed}. Keras "
            "hands a metric in compile(metrics=...) one tensor at a time. So update this one in "
            "the model's compute_metrics, or use tf_roi.callbacks.Evaluate"
        )
    fields = {}
    for field in needed + optional:
        keys = [key for key in _NAMES.get(field, [field]) if given.get(key) is not None]
        if keys:
            fields[field] = given[keys[0]]
        elif field in needed:
            raise ValueError(f"{name} has no {field!r}. Its keys are {list(given)}")
    return fields


def is_encoded(masks: Any) -> bool:
    """Whether they are lists of COCO's dicts, or empty lists."""
    return isinstance(masks, (list, tuple)) and all(
        isinstance(x, Mapping) or is_encoded(x) for x in [*masks[:1], *masks[-1:]]
    )


class Objects:
    """One side of a batch, in checked arrays of [B, N, ...]. Padding has the label -1."""

    def __init__(self, name: str, fields: Fields, columns: int) -> None:
        self.name, self._fields, self._columns = name, fields, columns
        self._row_lengths: tuple[str, np.ndarray] | None = None  # Of the first ragged field.
        labels = self._array("labels")
        if labels.ndim not in (1, 2):
            raise ValueError(
                f"{name}'s labels have shape {labels.shape}, but must be [B, N], or [N] for one "
                "image"
            )
        self._shape = labels.shape
        self.boxes = self._rows("boxes", (columns,))
        self.values = {field: self._rows(field, ()) for field in _FOR_EACH_ROW if field in fields}
        self.masks: Any = self._read_masks() if "masks" in fields else None
        self.labels = self._whole_labels(np.atleast_2d(labels))

    def _array(self, field: str) -> np.ndarray:
        value, name = self._fields[field], f"{self.name}'s {field}"
        if isinstance(value, tf.RaggedTensor):
            self._note_row_lengths(field, value.row_lengths().numpy())
            if field == "boxes":
                value = value.with_values(ragged.box_rows(name, value, self._columns))
            value = value.to_tensor()
        elif not isinstance(value, np.ndarray):
            value = arguments.to_tensor(name, value, tf.float64)
        array = np.asarray(value)
        if not np.can_cast(array.dtype, np.float64, "same_kind"):
            raise TypeError(f"{name} have type {array.dtype}, but must be numbers")
        return array

    def _note_row_lengths(self, field: str, lengths: np.ndarray) -> None:
        first, known = self._row_lengths = self._row_lengths or (field, lengths)
        if not np.array_equal(lengths, known):
            raise ValueError(
                f"{self.name}'s {field} have the lengths {lengths}, but its {first} have {known}"
            )

    def _rows(self, field: str, inner: tuple[int, ...] | None) -> np.ndarray:
        """`inner` is the shape of a row, and None stands for that of any mask."""
        array, axes = self._array(field), len(self._shape)
        if inner and array.shape == self._shape and array.size == 0:
            array = array.reshape(*self._shape, *inner)  # An empty list has no columns.
        row = array.shape[-2:] if inner is None else inner
        if array.shape != self._shape + row:
            wanted = [*self._shape, *(("h", "w") if inner is None else inner)]
            raise ValueError(
                f"{self.name}'s {field} have shape {list(array.shape)}, but its labels of shape "
                f"{list(self._shape)} need [{', '.join(map(str, wanted))}]"
            )
        return array if axes == 2 else array[None]

    def _read_masks(self) -> Any:
        masks = self._fields["masks"]
        if not is_encoded(masks):
            return self._rows("masks", None)
        return masks if len(self._shape) == 2 else [masks]

    def _whole_labels(self, labels: np.ndarray) -> np.ndarray:
        images, rows = labels.shape
        is_listed = np.ones(labels.shape, bool)
        if self._row_lengths:
            is_listed &= np.arange(rows) < self._row_lengths[1][:, None]
        if "counts" in self._fields:
            counts = self._array("counts").reshape(-1, 1)
            if (
                len(counts) != images
                or not 0 <= counts.min(initial=0) <= counts.max(initial=0) <= rows
            ):
                raise ValueError(
                    f"{self.name}'s counts are {counts.ravel()}, but its labels of shape "
                    f"{list(labels.shape)} need one from 0 to {rows} for each image"
                )
            is_listed &= np.arange(rows) < counts
        if labels.dtype.kind != "i":
            # Keras's own preprocessing turns labels into floats.
            labels = labels.astype(np.float64)
            is_whole = (labels == np.floor(labels)) & (labels <= 2**53)
            self.require(is_whole | ~is_listed, "labels", labels, "a whole number")
        return np.where(is_listed & (labels >= 0), labels, -1).astype(np.int64, copy=False)

    def require(self, holds: np.ndarray, field: str, values: np.ndarray, wanted: str) -> None:
        if not holds.all():
            image, row = np.argwhere(~holds)[0]
            place = f"{self.name}'s {field}[{image}, {row}]"
            raise ValueError(f"{place} is {values[image, row]}, but must be {wanted}")
