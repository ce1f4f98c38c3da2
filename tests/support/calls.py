"""Strategies that draw a call of any function: `Call(function, arrays, settings)`.

Coordinates lie on a grid of odd multiples, so that no sample falls exactly on a map's border or on
a threshold, where the last bit would decide.
"""

import dataclasses

import numpy as np
import tensorflow as tf
from hypothesis import strategies as st

import tf_roi
from tests.cases import numbers
from tests.cases.overlap import MODES
from tests.cases.suppression import grid_boxes
from tests.reference import boxes as formats


@dataclasses.dataclass(eq=False)
class Call:
    function: object
    arrays: list
    settings: dict

    def __call__(self, *tensors):
        return tf.nest.flatten(self.function(*tensors, **self.settings))

    def __repr__(self):
        shown = [x.tolist() if x.size < 25 else x.shape for x in self.arrays]
        return f"{self.function.__name__}({shown}, {self.arrays[0].dtype}, {self.settings})"


def _one_of(*values):
    return st.sampled_from(values)


_COUNTS, _SIDES, _FLAGS = _one_of(2, 0, 1, 5), _one_of(6, 1, 2, 9), st.booleans()
_REALS = _one_of("float32", "float32", "float32", "float64")
_FORMATS = st.sampled_from(formats.FORMATS)
_RNGS = st.integers(0, 2**16).map(np.random.default_rng)
_HUGE_BOXES = [[-1e9, -1e9, 8, 8], [0, 1, 1e5, 1e5], [-70001, 1.5, 90003, 4], [1, 2, 3e18, 5]]


def _maps(draw, rng, images):
    shape = images, draw(_SIDES), draw(_SIDES), draw(_one_of(2, 1))
    first, dtype = draw(_FLAGS), draw(_one_of("float32", "float32", "float16", "float64"))
    maps = numbers.in_layout(numbers.distinct_neighbours(rng, shape), first).astype(dtype)
    return maps, numbers.data_format(first)


def _boxes(rng, leading):
    low = rng.uniform(-3, 8, (*leading, 2))
    return np.concatenate([low, low + rng.uniform(-0.5, 9, low.shape)], -1)


def _pyramid(maps, boxes, **settings):
    levels = [maps, maps[:, ::2, ::2] + 1]
    return tf_roi.multilevel_roi_align(levels, boxes, strides=[1, 3], canonical_size=27, **settings)


@st.composite
def crops(draw):
    rng, images, box_format = draw(_RNGS), draw(_COUNTS), draw(_FORMATS)
    maps, data_format = _maps(draw, rng, images)
    boxes = _boxes(rng, (images, draw(_COUNTS)))
    if draw(_one_of(False, False, True)):
        boxes[:, :1], box_format = draw(st.sampled_from(_HUGE_BOXES)), "xyxy"
    settings = {"box_format": box_format, "data_format": data_format}
    settings["output_size"] = draw(_one_of(2, 1, (3, 7)))
    function = draw(_one_of(tf_roi.roi_align, tf_roi.roi_align, tf_roi.roi_pool, _pyramid))
    if function is not tf_roi.roi_pool:
        settings["mode"] = draw(_one_of("avg", "avg", "max", "onnx_max"))
        settings |= {"sampling_ratio": draw(_one_of(0, 2, 1, 4)), "aligned": draw(_FLAGS)}
    if function is not _pyramid:
        settings["spatial_scale"] = draw(_one_of(1.0, 0.5, 0.7))
    elif data_format == "channels_first":
        maps, settings["data_format"] = np.moveaxis(maps, 1, -1).copy(), "channels_last"
    boxes = formats.from_xyxy(boxes, box_format).astype(numbers.real_type(maps.dtype.name))
    return Call(function, [maps, boxes], settings)


def _pool_and_unpool(maps, data_format, **settings):
    values, indices = tf_roi.max_pool_with_mask(maps, data_format=data_format, **settings)
    size = tf.shape(maps)[2:] if data_format == "channels_first" else tf.shape(maps)[1:3]
    return values, indices, tf_roi.max_unpool(values, indices, size, data_format=data_format)


@st.composite
def pools(draw):
    maps, data_format = _maps(draw, draw(_RNGS), draw(_COUNTS))
    size = draw(_one_of(2, 3, 1, 50, 5000))
    settings = {
        "pool_size": size,
        "strides": draw(_one_of(None, 1, 2, 3)),
        "data_format": data_format,
    }
    settings["padding"] = draw(_one_of("same", "valid" if size == 1 else size // 2))
    return Call(_pool_and_unpool, [maps], settings | {"ceil_mode": draw(_FLAGS)})


@st.composite
def pairs(draw):
    rng, real, pairwise, box_format = draw(_RNGS), draw(_REALS), draw(_FLAGS), draw(_FORMATS)
    rows = draw(_COUNTS), draw(_COUNTS)
    others = (draw(_COUNTS),) if pairwise else rows[1:]
    arrays = [formats.from_xyxy(_boxes(rng, x), box_format).astype(real) for x in (rows, others)]
    function = draw(_one_of(tf_roi.box_iou, tf_roi.encode_boxes, tf_roi.decode_boxes))
    settings = {"box_format": box_format, "pairwise": pairwise}
    if function is tf_roi.box_iou:
        return Call(function, arrays, settings | {"mode": draw(st.sampled_from(MODES))})
    return Call(function, arrays, settings | {"variance": (0.1, 0.1, 0.2, 0.3)})


@st.composite
def suppressions(draw):
    rng, real, box_format = draw(_RNGS), draw(_REALS), draw(_FORMATS)
    rows = draw(_COUNTS), draw(_one_of(20, 0, 1))
    classes, sigma = draw(_one_of((), (3,), (0,))), draw(_one_of(0, 0, 0.3))
    scores = rng.random((*rows, *classes)) if sigma else rng.integers(-2, 9, (*rows, *classes)) / 8
    settings = {
        "max_detections": draw(_one_of(6, 0, 40)),
        "box_format": box_format,
        "iou_threshold": draw(_one_of(0.25, 0.0, 0.3)),
        "score_threshold": draw(_one_of(None, 0.25, 0.6)),
        "soft_sigma": sigma,
        **{name: draw(_FLAGS) for name in ("from_logits", "best_class_only", "across_classes")},
        **{name: draw(_one_of(None, None, 2, 9)) for name in ("max_candidates", "max_per_class")},
    }
    arrays = [formats.from_xyxy(grid_boxes(rng, rows, 5), box_format), scores]
    return Call(tf_roi.non_max_suppression, [x.astype(real) for x in arrays], settings)


@st.composite
def matches(draw):
    rng, real, box_format, images = draw(_RNGS), draw(_REALS), draw(_FORMATS), draw(_COUNTS)
    shapes = (images, draw(_one_of(30, 0, 1)))[draw(_FLAGS) :], (images, draw(_COUNTS))
    arrays = [formats.from_xyxy(grid_boxes(rng, x, 5), box_format).astype(real) for x in shapes]
    settings = {"thresholds": draw(_one_of((0.2, 0.5), 0.3, 0)), "keep_best": draw(_FLAGS)}
    return Call(tf_roi.match_boxes, arrays, settings | {"box_format": box_format})


@st.composite
def pastes(draw):
    rng, real, box_format = draw(_RNGS), draw(_REALS), draw(_FORMATS)
    rows = (draw(_COUNTS), draw(_COUNTS))[draw(_FLAGS) :]
    masks = rng.random((*rows, draw(_SIDES), draw(_SIDES)))
    arrays = [masks, formats.from_xyxy(_boxes(rng, rows), box_format)]
    settings = {"image_size": (draw(_SIDES), 11), "threshold": draw(_one_of(0.3, None))}
    return Call(
        tf_roi.paste_masks, [x.astype(real) for x in arrays], settings | {"box_format": box_format}
    )


ALL = [crops, pools, pairs, suppressions, matches, pastes]
