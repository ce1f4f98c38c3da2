"""The raw ops of each operator's forward and backward pass, as tf_roi.ops would call them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.gpu.device import Array, Op, Shape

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
        attributes = (
            {"garden_offset": ()}
            | settings
            | {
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
        )
        for index, attribute in _INDEX_TYPES.items():
            attributes[attribute] = [self.indices[index].dtype] if index in self.indices else []
        shared = [
            self.boxes,
            *(self.indices[i] for i in _INDEX_TYPES if i in self.indices),
            *winners,
        ]
        if name == "RoiAlignBoxGrad":
            return Op(
                name, attributes, [*self.maps, *shared, self.crops_gradient], [_like(self.boxes)]
            )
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


def roi_pool(regions: Regions, settings: dict[str, Any], backward: bool = True) -> list[Op]:
    if not backward:
        return [regions.op("RoiPool", settings, [regions.like_crops()])]
    forward = regions.op(
        "RoiPoolWithArgmax", settings, [regions.like_crops(), regions.like_crops("int64")]
    )
    return [forward, regions.op("RoiPoolGrad", settings, winners=forward.outputs[1:])]


def _like(array: Array, dtype: str | None = None) -> Array:
    return Array(array.device, array.shape, dtype or array.dtype)


def max_pool(
    maps: Array,
    upstream: Array,
    settings: dict[str, Any],
    index_type: str = "int64",
    channels_first: bool = False,
) -> list[Op]:
    """The pool, its gradient, and the gradient of that."""
    attributes = settings | {
        "T": maps.dtype,
        "Tindex": index_type,
        "channels_first": channels_first,
    }
    padding = attributes.pop("padding")
    attributes["padding_size"] = () if padding == "same" else padding
    indices = _like(upstream, index_type)
    return [
        Op("MaxPoolWithMask", attributes, [maps], [_like(upstream), indices]),
        Op("MaxPoolGrad", attributes, [maps.shape, upstream, indices], [_like(maps)]),
        Op("MaxPoolGradGrad", attributes, [maps, indices], [_like(upstream)]),
    ]


def max_unpool(values: Array, indices: Array, upstream: Array, channels_first: bool) -> list[Op]:
    attributes = {"T": values.dtype, "Tindex": indices.dtype, "channels_first": channels_first}
    size = upstream.shape[2:] if channels_first else upstream.shape[1:3]
    return [
        Op("MaxUnpool", attributes, [size, values, indices], [_like(upstream)]),
        Op("MaxUnpoolGrad", attributes, [upstream, indices], [_like(values)]),
    ]


def box_coder(decodes: bool, inputs: Sequence[Array], shape: Shape, settings: dict[str, Any]) -> Op:
    attributes = settings | {"T": inputs[0].dtype, "num_variances": len(inputs) - 2}
    if attributes.get("max_log_scale") is None:
        attributes["max_log_scale"] = "inf"
    result = Array(inputs[0].device, shape, inputs[0].dtype)
    return Op("DecodeBoxes" if decodes else "EncodeBoxes", attributes, inputs, [result])
