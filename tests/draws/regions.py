"""Calls of the functions that crop boxes from maps."""

import numpy as np

from tests.cases import numbers
from tests.draws import Call, in_type, kind_of, traits
from tests.support.lazy import tf, tf_roi

_HUGE_BOXES = [[-1e9, -1e9, 8, 8], [0, 1, 1e5, 1e5], [-70001, 1.5, 90003, 4], [1, 2, 3e18, 5]]


def _batch(draw, boxes):
    """From [B, N, columns], any form that a batch of boxes can take."""
    (images, rows), flat = boxes.shape[:2], boxes.reshape(-1, boxes.shape[2])
    form = draw.one_of("padded", "counted", "counted", "flat", "indices", "column")
    if form in ("padded", "counted"):
        return {"boxes": boxes} | ({"boxes_per_image": draw.pad(boxes)} if form != "padded" else {})
    if form == "flat":
        return {"boxes": flat, "boxes_per_image": np.full(images, rows)}
    indices = draw.rng.integers(-1, images, len(flat))
    flat[indices < 0] = draw.spoil(flat[indices < 0], 0.7)
    if form == "indices":
        return {"boxes": flat, "box_indices": indices}
    return {"boxes": np.column_stack([indices, flat])}


def _crop(draw, function, box_format, **settings):
    axes, images = 3 if kind_of(box_format) == "volume" else 2, draw.count()
    output_size = draw.one_of((2, 2, 2), (1, 1, 1), (2, 3, 7))[-axes:]
    sides = draw.sides(axes)
    channels = draw.one_of(2, 1) * (np.prod(output_size) if settings["position_sensitive"] else 1)
    maps, has_holes = draw.rng.standard_normal((images, *sides, channels)), draw.chance(0.2)
    if has_holes:
        maps = numbers.ties_and_holes(draw.rng, maps.shape)
    boxes = draw.boxes(box_format, (images, draw.count()), False, sides[-2:])
    is_huge = kind_of(box_format) == "upright" and draw.chance(0.15)
    if is_huge:
        boxes[:, :1], box_format = draw.one_of(*_HUGE_BOXES), "xyxy"
    elif draw.chance(0.05):
        boxes = draw.spoil(boxes)
    dtype, layout = draw.one_of("float16", draw.real(), draw.real(), draw.real()), draw.layout()
    arrays = {"features": numbers.in_layout(maps, layout == "channels_first", axes).astype(dtype)}
    arrays |= in_type(numbers.real_type(dtype), **_batch(draw, boxes))
    settings |= {"box_format": box_format, "data_format": layout, "output_size": output_size}
    own = traits(odd_features=has_holes, huge_box=is_huge)
    return Call(function, arrays, settings, ("features",), own)


def _align(draw, function):
    box_format = draw.box_format()
    modes = {"upright": ("exact", "max", "onnx_max"), "rotated": (), "volume": ("exact",)}
    mode = draw.one_of("avg", "avg", *modes[kind_of(box_format)])
    ratio, is_mean = draw.one_of(0, 0, 1, 2, 3, 4), mode in ("avg", "exact")
    is_sensitive = is_mean and kind_of(box_format) == "upright" and draw.chance(0.25)
    settings = {"mode": mode, "sampling_ratio": ratio, "aligned": draw.chance()}
    call = _crop(draw, function, box_format, position_sensitive=is_sensitive, **settings)
    call.traits |= traits(
        onnx_max=mode == "onnx_max", adaptive_mean=mode == "exact" or (is_mean and ratio == 0)
    )
    if "odd_features" not in call.traits:
        call.sources += ("boxes",)
    elif not is_mean:
        call.sources = ()  # Between equal pixels, rounding decides which sample wins.
    return call


def roi_align(draw):
    call = _align(draw, tf_roi.roi_align)
    is_volume = kind_of(call.settings["box_format"]) == "volume"
    call.settings["spatial_scale"] = draw.one_of(1.0, 0.5, (1, 0.5, 0.7) if is_volume else 0.7)
    return call


def _on_pyramid(features, **others):
    first_side = 2 if others["data_format"] == "channels_first" else 1
    halves = [slice(None)] * first_side + [slice(None, None, 2)] * (len(features.shape) - 2)
    levels = [features, tf.convert_to_tensor(features)[tuple(halves)] + 1]
    return tf_roi.multilevel_roi_align(levels, strides=[1, 3], canonical_size=21, **others)


def multilevel_roi_align(draw):
    call = _align(draw, _on_pyramid)
    if draw.chance(0.3):
        call.arrays["levels"] = draw.rng.integers(0, 2, call.arrays["boxes"].shape[:-1])
    return call


def roi_align_of_bytes(draw):
    call = roi_align(draw)
    dtype, shape = draw.one_of("bool", "uint8"), call.arrays["features"].shape
    call.arrays["features"] = draw.rng.integers(0, 2 if dtype == "bool" else 256, shape, dtype)
    call.arrays["boxes"] = np.float32(call.arrays["boxes"])
    call.sources = () if "max" in call.settings["mode"] else ("boxes",)
    call.traits -= {"odd_features"}
    return call


def roi_pool(draw):
    extra = draw.one_of(None, None, "position_sensitive", "return_argmax")
    settings = {name: name == extra for name in ("position_sensitive", "return_argmax")}
    scale, box_format = draw.one_of(1.0, 0.5, 0.7), draw.box_format("upright")
    call = _crop(draw, tf_roi.roi_pool, box_format, spatial_scale=scale, **settings)
    call.traits |= traits(adaptive_mean=extra == "position_sensitive")
    return call
