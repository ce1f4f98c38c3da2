import copy
import dataclasses
import functools

import numpy as np

from harness import settings
from harness.raw_ops.roi_align import raw_ops
from harness.regions import Regions, level_attributes
from tests.cases import roi_align
from tests.cases.regions import boxes_over_borders
from tests.cases.roi_align import AlignCase
from tests.data import regenerate as stored
from tests.draws import regions, training
from tests.records import _regions
from tests.records._record import (
    DATA,
    ROTATED,
    SHAPE,
    VOLUME,
    XYXY,
    Record,
    as_cuboids,
    as_rotated,
    as_volumes,
    checks_of,
    refusals,
)
from tests.records._regions import BOX, GOOD, MAPS, NOT_FINITE, NOT_POSITIVE
from tests.support.lazy import keras, tf_roi


def _large_cases():
    rng = np.random.default_rng(0)
    maps = [rng.standard_normal((2, 60 // stride, 70 // stride, 43)) for stride in (1, 2)]
    crowd = np.array([10, 12, 31, 29]) + rng.normal(0, 2, (1000, 4))
    boxes = np.concatenate([crowd, boxes_over_borders(rng, 100, 60, 70)])
    many = (maps, boxes, rng.integers(0, 2, len(boxes)), (5, 4), (1, 2), None, 180)
    yield AlignCase(*many)
    yield AlignCase(*many, channels_first=True, sampling_ratio=2)
    yield AlignCase(*many, dtype="bfloat16")
    yield AlignCase(*many, dtype="float64", mode="max", sampling_ratio=2)
    yield AlignCase(*many, dtype="float16", mode="onnx_max", sampling_ratio=1)
    for channels in (3, 150):
        yield AlignCase([np.resize(x, (*x.shape[:3], channels)) for x in maps], *many[1:])
    turned = np.column_stack(
        [boxes[:, :2], boxes[:, 2:] - boxes[:, :2], rng.uniform(0, 360, len(boxes))]
    )
    yield AlignCase(maps, turned[-400:], many[2][-400:], *many[3:], **ROTATED)
    yield AlignCase([maps[0][..., :3]], turned[-200:], many[2][-200:], (9, 70), **ROTATED)
    yield AlignCase(*many, mode="exact")
    yield AlignCase([x[..., :40] for x in maps], *many[1:], position_sensitive=True)
    cuboids = np.insert(boxes[-200:] / [1, 5, 1, 5], [2, 4], [0.3, 4.2], axis=1)
    yield AlignCase(
        [maps[0].reshape(2, 5, 12, 70, 43)], cuboids, many[2][:200], (3, 4, 5), **VOLUME
    )
    yield roi_align.streamed_cases()["gradient"]
    yield AlignCase(maps[:1], [[-3, 2, 66, 58]], [1], (190, 200))


def _raw_ops(case, device, **changes):
    shared = {
        "output_size": case.output_size,
        "box_format": case.box_format,
        "data_format": case.data_format,
        **case.settings,
    }
    if case.operator == "roi_pool":
        attributes = settings.roi_pool.pool_attributes(return_argmax=False, **shared)
    else:
        attributes = settings.roi_align.align_attributes(**shared)
    regions = _regions.upload(case, device, attributes, **changes)
    return regions, raw_ops(regions)


def as_mosaic(maps, rows, columns):
    """[B, H, W, C * rows * columns] becomes [B, rows * H, columns * W, C]."""
    images, height, width, _ = maps.shape
    parts = maps.reshape(images, height, width, -1, rows, columns).transpose(0, 4, 1, 5, 2, 3)
    return parts.reshape(images, rows * height, columns * width, -1)


def _mosaic_conforms(case, device):
    """The form in which release 0.2 saved position-sensitive bins."""
    twin, (crops, gradients) = copy.copy(case), case.expected
    gradients = (np.moveaxis(x, 1, -1) if case.channels_first else x for x in gradients)
    twin.maps, twin.in_format = [as_mosaic(x, *case.output_size) for x in case.maps], case.in_format
    twin.expected = crops, [case.in_layout(as_mosaic(x, *case.output_size)) for x in gradients]
    regions, _ = _raw_ops(twin, device)
    regions.attributes |= {"mosaic": True, "position_sensitive": False}
    twin.check(*_regions.run(raw_ops(regions)))


def _box_gradient_conforms(case, device):
    regions, sequence = _raw_ops(case, device)
    find = sequence[1:-1]  # A maximum's winners.
    op = regions.box_gradient("RoiAlignBoxGrad", find[0].outputs if find else ())
    case.check_box_gradient(_regions.run([*find, op])[1][0])


def _garden_conforms(problem, device):
    _, own, arrays = problem
    levels, size = [int(key) for key in own["levels"]], arrays["upstream"].shape[-3:-1]
    regions = Regions(
        [device.upload(arrays[f"features{level}"]) for level in levels],
        device.upload(arrays["boxes"]),
        {},
        device.upload(arrays["upstream"]),
        settings.roi_align.garden_attributes(size, own["sample_offset"])
        | level_attributes([2**level for level in levels], "yxyx"),
    )
    sequence = [*raw_ops(regions), regions.box_gradient("RoiAlignBoxGrad")]
    _regions.run(sequence)
    stored.check_garden(arrays, *(found for op in sequence for found in _regions.results(op)))


def _workspace_of_backward(device, channels, boxes):
    maps = [np.ones((1, 64, 64, channels))]
    _, sequence = _raw_ops(AlignCase(maps, [[0, 0, 64, 64]] * boxes, [0] * boxes, (3, 2)), device)
    _regions.run(sequence)
    return sum(array.nbytes for array in sequence[-1].workspace)


def _workspace_is_linear(device):
    """Boxes that each cover the whole map would make lists of tiles grow as boxes times tiles."""
    assert 0 < _workspace_of_backward(device, 20, 20) < 100 * 20 + 8 * 16 * 16
    # On few channels, tables of taps serve only while they take at most 12 bytes for each pixel.
    assert _workspace_of_backward(device, 1, 32) < 12 * 64 * 64
    assert _workspace_of_backward(device, 1, 33) < 100 * 33 + 8 * 16 * 16


def _nan_stays_in_its_bin(case, device):
    """Where the reference has one matrix of weights, which would spread it everywhere."""

    def gradient_from(value):
        upstream = np.zeros(case.crops_gradient.shape)
        upstream[:, 2, 3] = value
        sequence = _raw_ops(dataclasses.replace(case, crops_gradient=upstream), device)[1]
        return _regions.run(sequence)[1][0]

    is_read = gradient_from(1) != 0
    assert 0 < is_read.mean() < 0.5
    np.testing.assert_array_equal(np.isnan(gradient_from(np.nan)), is_read)


def conforms(case, device, misaligned=False):
    _regions.conforms(_raw_ops, case, device, misaligned)


def _backend_checks():
    cases = roi_align.cases()
    found = checks_of(conforms, cases | roi_align.cuda_cases())
    for mode in ("avg", "max"):
        found |= {
            f"misaligned_{mode}": functools.partial(found[f"many_tiles_{mode}"], misaligned=True),
            f"repeats_{mode}": functools.partial(
                _regions.repeats, _raw_ops, cases[f"crowd_{mode}"]
            ),
            f"bad_boxes_{mode}": functools.partial(
                _regions.bad_boxes_give_nan, _raw_ops, cases[f"many_bins_{mode}"]
            ),
        }
    in_boxes = roi_align.box_gradient_cases() | roi_align.cuda_box_gradient_cases()
    garden = {str(number): problem for number, problem in enumerate(stored.load("garden"))}
    return (
        found
        | checks_of(_box_gradient_conforms, in_boxes, "box_gradient_")
        | checks_of(_garden_conforms, garden, "garden_")
        | checks_of(
            _mosaic_conforms, {k: x for k, x in cases.items() if x.position_sensitive}, "mosaic_"
        )
        | {"workspace": _workspace_is_linear}
        | checks_of(_nan_stays_in_its_bin, {"nan_rotated": cases["many_tiles_rotated"]})
    )


def _on_pyramid(features, second_level=None, strides=(1,), **others):
    if second_level is None:
        return tf_roi.multilevel_roi_align([features], strides=strides, **others)
    return tf_roi.multilevel_roi_align([features, second_level], strides=[1, 2], **others)


def _in_garden(features, second_level=None, **others):
    levels = {"2": features} | ({} if second_level is None else {"3": second_level})
    return tf_roi.compat.multilevel_crop_and_resize(levels, **others)


def _probes():
    own = (
        _regions.CROP_REFUSALS
        + _regions.BOX_REFUSALS
        + [
            ("setting", {"mode": "min"}, SHAPE, "mode is 'min'"),
            ("limit", {"sampling_ratio": 1025}, SHAPE, "1025.*1024"),
            ("shape", ROTATED, SHAPE, "center_xywhr_deg_ccw has 5 numbers.*with 4 are xyxy"),
            (
                "shape",
                {"boxes": [[[*BOX, 0]]] * 2, "box_indices": None},
                SHAPE,
                "xyxy has 4.*center_xywhr_rad_cw",
            ),
            ("shape", {"features": MAPS[None]}, SHAPE, "rank 4.*xyzxyz"),
            ("shape", VOLUME | {"boxes": np.ones((2, 6))}, SHAPE, r"rank 5: \[B, D, H, W, C\]"),
            ("setting", ROTATED | {"mode": "exact"}, SHAPE, "deg_ccw, mode is 'exact'"),
            ("setting", VOLUME | {"mode": "max"}, SHAPE, "xyzxyz, mode is 'max'"),
            ("setting", {"position_sensitive": True, "mode": "max"}, SHAPE, "mode is 'max'"),
            ("setting", ROTATED | {"position_sensitive": True}, SHAPE, "upright"),
            ("limit", VOLUME | {"output_size": 257}, SHAPE, "16777216 bins"),
            (
                "coordinate",
                ROTATED | {"boxes": [[*BOX, 0], [*BOX, np.nan]]},
                DATA,
                r"boxes\[1\].*nan.*finite",
            ),
        ]
    )
    other_channels = ("shape", {"second_level": MAPS[..., :1]}, SHAPE, "3 channels")
    pyramid = [other_channels, ("index", {"levels": [0, 1]}, DATA, r"levels\[1\] is 1")]
    for value in NOT_POSITIVE:
        pyramid += [
            ("setting", {"strides": [value]}, SHAPE, r"strides\[0\] is"),
            ("setting", {"canonical_size": value}, SHAPE, "canonical_size is"),
            ("setting", {"canonical_stride": value}, SHAPE, "canonical_stride is"),
        ]
    garden = [other_channels, ("shape", {"boxes": [[BOX]] * 3}, SHAPE, "batch size")] + [
        ("coordinate", {"boxes": [[BOX], [[0, 0, x, 1]]]}, DATA, r"boxes\[1, 0\].*finite")
        for x in NOT_FINITE
    ]
    padded = {"features": MAPS, "boxes": [[BOX]] * 2, "output_size": 2}
    # Nearly all of a huge box is off the map, so its mean is 0. Model Garden clamps instead.
    for name, function, good, rows, huge in [
        ("roi_align", tf_roi.roi_align, GOOD, own + _regions.SCALE_REFUSALS, 0),
        ("multilevel_roi_align", _on_pyramid, GOOD, own + pyramid, 0),
        ("multilevel_crop_and_resize", _in_garden, padded, _regions.CROP_REFUSALS + garden, 1),
    ]:
        yield from refusals(name, function, good, rows)
        yield _regions.huge_box_probe(name, function, good, huge)


_PYRAMID = {"strides": [1, 2], "canonical_size": 32} | XYXY


def _program(maps, boxes):
    pyramid = tf_roi.multilevel_roi_align([maps, maps[:, ::2, ::2]], boxes, 2, **_PYRAMID)
    return pyramid + tf_roi.roi_align(maps, boxes, 2, mode="max", sampling_ratio=2, **XYXY)


def _model(maps, boxes, sampling_ratio=0):
    layer = tf_roi.layers.MultilevelRoIAlign(2, sampling_ratio=sampling_ratio, **_PYRAMID)
    return layer([maps, maps[:, ::2, ::2]], boxes)


def _rotated(maps, boxes, sampling_ratio=0):
    return tf_roi.layers.RoIAlign(2, sampling_ratio=sampling_ratio, **ROTATED)(
        maps, as_rotated(boxes)
    )


def _volume(maps, boxes):
    layer = tf_roi.layers.RoIAlign((1, 2, 2), mode="exact", spatial_scale=(2, 1, 1), **VOLUME)
    return keras.ops.squeeze(layer(as_volumes(maps), as_cuboids(boxes)), 2)


def _position_sensitive(maps, boxes):
    layers = (
        tf_roi.layers.RoIAlign(2, sampling_ratio=1, position_sensitive=True, **XYXY),
        tf_roi.layers.RoIPool(2, position_sensitive=True, **XYXY),
    )
    return layers[0](maps, boxes) + layers[1](maps, boxes)


def _exports():
    layer = tf_roi.layers.RoIAlign
    legacy = {"sampling_ratio": 2, "aligned": False, "box_format": "xywh"}
    return {
        "adaptive": (layer((3, 2), **XYXY), {"RoiAlign"}),
        "max": (layer(2, mode="max", **XYXY), set()),
        "onnx_max": (layer(2, mode="onnx_max", **legacy), {"RoiAlign"}),
        "rotated": (_rotated, set()),
        "volume": (_volume, set()),
        "position_sensitive": (_position_sensitive, set()),
        "pyramid": (functools.partial(_model, sampling_ratio=2), {"RoiAlign"}),
    }


RECORDS = [
    Record(
        name="align",
        families=["roi_align"],
        ops=["RoiAlign", "RoiAlignWinners", "RoiAlignGrad", "RoiAlignBoxGrad"],
        cases=roi_align.cases,
        kernel_edges=[
            "no_boxes_avg",
            "no_boxes_max",
            "no_channels_max",
            "many_levels_avg",
            "exact_2",
            "rotated_2",
            "volume_2",
        ],
        stock_edges=["no_boxes_avg", "many_channels_avg", "rotated_0", "volume_2", "pixels_2"],
        large_cases=_large_cases,
        backend_checks=_backend_checks,
        probes=_probes,
        program=_program,
        model=_model,
        exports=_exports,
        draws={"map": regions.roi_align, "pyramid": regions.multilevel_roi_align},
        memory=training.roi_align,
        barrier_checks=[
            "crowd*_avg",
            "many_channels_first_avg",
            "many_small_boxes_avg",
            "photos_in_float32_avg",
            "rounds_rotated",
            "lines_rotated",
            "box_gradient_many_*",
            "box_gradient_rounds_rotated",
            "box_gradient_dense_rotated",
        ],
    )
]
