import functools

import numpy as np

from benchmarks.gpu import settings
from benchmarks.gpu.regions import Regions, level_attributes
from benchmarks.operators.roi_align import cuda
from tests.cases import roi_align
from tests.cases.regions import boxes_over_borders
from tests.cases.roi_align import AlignCase
from tests.data import regenerate as stored
from tests.records import _regions
from tests.records._record import DATA, SHAPE, XYXY, Record, checks_of, refusals
from tests.records._regions import BOX, GOOD, MAPS, NOT_FINITE, NOT_POSITIVE
from tests.support.lazy import tf_roi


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
    yield roi_align.streamed_cases()["gradient"]
    yield AlignCase(maps[:1], [[-3, 2, 66, 58]], [1], (190, 200))


def _raw_ops(case, device, **changes):
    attributes = settings.roi_align.align_attributes(
        case.output_size, case.box_format, data_format=case.data_format, **case.settings
    )
    regions = _regions.upload(case, device, attributes, **changes)
    return regions, cuda.raw_ops(regions)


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
    sequence = [*cuda.raw_ops(regions), regions.box_gradient("RoiAlignBoxGrad")]
    _regions.run(sequence)
    stored.check_garden(arrays, *(found for op in sequence for found in _regions.results(op)))


def _workspace_is_linear(device):
    """Boxes that each cover the whole map would make lists of tiles grow as boxes times tiles."""
    whole = AlignCase([np.ones((1, 64, 64, 1))], [[0, 0, 64, 64]] * 20, [0] * 20, (3, 2))
    _, sequence = _raw_ops(whole, device)
    _regions.run(sequence)
    assert 0 < sum(array.nbytes for array in sequence[-1].workspace) < 100 * 20 + 8 * 16 * 16


conforms = functools.partial(_regions.conforms, _raw_ops)


def _backend_checks():
    cases = roi_align.cases()
    found = checks_of(conforms, cases)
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
    garden = {str(number): problem for number, problem in enumerate(stored.load("garden"))}
    return (
        found
        | checks_of(_box_gradient_conforms, roi_align.box_gradient_cases(), "box_gradient_")
        | checks_of(_garden_conforms, garden, "garden_")
        | {"workspace": _workspace_is_linear}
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


def _exports():
    layer = tf_roi.layers.RoIAlign
    legacy = {"sampling_ratio": 2, "aligned": False, "box_format": "xywh"}
    return {
        "adaptive": (layer((3, 2), **XYXY), {"RoiAlign"}),
        "max": (layer(2, mode="max", **XYXY), set()),
        "onnx_max": (layer(2, mode="onnx_max", **legacy), {"RoiAlign"}),
        "pyramid": (functools.partial(_model, sampling_ratio=2), {"RoiAlign"}),
    }


RECORDS = [
    Record(
        name="align",
        ops=["RoiAlign", "RoiAlignWinners", "RoiAlignGrad", "RoiAlignBoxGrad"],
        cases=roi_align.cases,
        kernel_edges=["no_boxes_avg", "no_boxes_max", "no_channels_max", "many_levels_avg"],
        stock_edges=["no_boxes_avg", "many_channels_avg"],
        large_cases=_large_cases,
        backend_checks=_backend_checks,
        probes=_probes,
        program=_program,
        model=_model,
        exports=_exports,
    )
]
