"""The raw ops of each operator's forward and backward pass, as tf_roi.ops would call them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.gpu.device import Array, Op

_INDEX_TYPES = {"box_indices": "Tindices", "boxes_per_image": "Tcounts", "levels": "Tlevels"}


@dataclass
class Regions:
    maps: Sequence[Array]
    boxes: Array
    indices: dict[str, Array]
    crops_gradient: Array
    strides: Sequence[float]
    canonical_size: float = 224
    box_format: str = "xyxy"
    channels_first: bool = False

    def like_crops(self, dtype: str | None = None) -> Array:
        return Array(self.boxes.device, self.crops_gradient.shape, dtype or self.maps[0].dtype)

    def op(
        self,
        name: str,
        settings: dict[str, Any],
        outputs: Sequence[Array] = (),
        winners: Sequence[Array] = (),
    ) -> Op:
        """Without `outputs`, a gradient op."""
        shape = self.crops_gradient.shape
        attributes = settings | {
            "T": self.maps[0].dtype,
            "Tboxes": self.boxes.dtype,
            "num_levels": len(self.maps),
            "num_winners": len(winners),
            "output_size": shape[-2:] if self.channels_first else shape[-3:-1],
            "box_format": self.box_format,
            "scales": [1 / stride for stride in self.strides],
            "min_areas": [(stride * self.canonical_size / 16) ** 2 for stride in self.strides],
            "channels_first": self.channels_first,
        }
        for index, attribute in _INDEX_TYPES.items():
            attributes[attribute] = [self.indices[index].dtype] if index in self.indices else []
        shared = [
            self.boxes,
            *(self.indices[i] for i in _INDEX_TYPES if i in self.indices),
            *winners,
        ]
        if outputs:
            return Op(name, attributes, [*self.maps, *shared], outputs)
        shapes = [level.shape for level in self.maps]
        gradients = [Array(level.device, level.shape, level.dtype) for level in self.maps]
        return Op(name, attributes, [*shapes, *shared, self.crops_gradient], gradients)


def roi_align(regions: Regions, settings: dict[str, Any], backward: bool = True) -> list[Op]:
    """The first op gives the crops, and with `backward` the last gives the gradients."""
    forward = regions.op("RoiAlign", settings, [regions.like_crops()])
    if not backward:
        return [forward]
    if settings["mode"] == "avg":
        return [forward, regions.op("RoiAlignGrad", settings)]
    find = regions.op("RoiAlignWinners", settings, [regions.like_crops("int64")])
    return [forward, find, regions.op("RoiAlignGrad", settings, winners=find.outputs)]
