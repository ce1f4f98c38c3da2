"""The tensors of a region operator on a device, and raw ops over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness import settings
from harness.device import Array, Op, Shape, types_of

_INDEX_TYPES = {"box_indices": "Tindices", "boxes_per_image": "Tcounts", "levels": "Tlevels"}


def level_attributes(
    strides: Sequence[float], box_format: str, canonical_size: float = 224
) -> dict[str, Any]:
    own = settings.box_format.BoxFormat.of(box_format)
    if len(strides) == 1:
        return settings.regions.single_level_attributes(np.divide(1, strides[0]), own)
    pyramid = settings.pyramid.Pyramid.of_strides(strides, axes=own.axes)
    return settings.regions.pyramid_attributes(pyramid, canonical_size, 16, own.axes)


@dataclass
class Regions:
    maps: Sequence[Array]
    boxes: Array
    indices: dict[str, Array]
    crops_gradient: Array
    attributes: dict[str, Any]

    def forward(self, name: str, *types: str | None, winners: Sequence[Array] = ()) -> Op:
        """An op with an output like the crops for each of `types`. None is the maps' type."""
        outputs = [self.crops_gradient.like(dtype) for dtype in types or [None]]
        return self._op(name, self.maps, winners, [], outputs)

    def backward(self, name: str, winners: Sequence[Array] = ()) -> Op:
        shapes, outputs = [x.shape for x in self.maps], [x.like() for x in self.maps]
        return self._op(name, shapes, winners, [self.crops_gradient], outputs)

    def box_gradient(self, name: str, winners: Sequence[Array] = ()) -> Op:
        return self._op(name, self.maps, winners, [self.crops_gradient], [self.boxes.like()])

    def _op(
        self,
        name: str,
        first: Sequence[Array | Shape],
        winners: Sequence[Array],
        last: Sequence[Array],
        outputs: Sequence[Array],
    ) -> Op:
        indices = {key: self.indices.get(index) for index, key in _INDEX_TYPES.items()}
        # What TensorFlow reads off the tensors.
        types = {
            "T": self.crops_gradient.dtype,
            "Tboxes": self.boxes.dtype,
            "num_levels": len(self.maps),
            "num_winners": len(winners),
            **types_of(**indices),
        }
        inputs = [*first, self.boxes, *filter(None, indices.values()), *winners, *last]
        return Op(name, self.attributes | types, inputs, outputs)
