"""What the records of the region operators share.

In the backend checks, `raw_ops(case, device, ...)` returns a case's Regions and its ops.
"""

import dataclasses

import numpy as np

from harness.regions import Regions, level_attributes
from tests.cases import numbers
from tests.records._record import DATA, MEMORY, SHAPE, XYXY, Probe

MAPS, BOX = np.ones((2, 4, 6, 3), np.float32), [0.0, 0, 2, 2]
GOOD = {"features": MAPS, "boxes": [BOX] * 2, "box_indices": [0, 1], "output_size": 2} | XYXY
NOT_POSITIVE = (0, -1, np.inf, np.nan)
NOT_FINITE = (np.nan, np.inf, -np.inf)
_WIDE = np.ones((2, 1, 1, 4096), np.float32)


def _counts(*counts):
    return {"box_indices": None, "boxes_per_image": counts}


CROP_REFUSALS = [
    ("shape", {"features": MAPS[0]}, SHAPE, "rank 4"),
    ("shape", {"boxes": np.ones((2, 3))}, SHAPE, r"shape \[2, 3\]"),
    ("setting", {"output_size": 0}, SHAPE, "output_size is 0"),
    ("empty_map", {"features": MAPS[:, :0]}, DATA, "empty map"),
    ("limit", {"output_size": 4097}, SHAPE, "4097.*4096"),
    ("too_large", {"features": _WIDE, "output_size": 4096}, MEMORY, "4096"),
    ("over_the_cap", {"features": _WIDE, "output_size": 256}, MEMORY, "256"),
]
# For the functions that take every form of boxes.
BOX_REFUSALS = [
    ("shape", {"box_indices": [0]}, SHAPE, "box_indices has shape"),
    ("shape", _counts(2), SHAPE, "boxes_per_image has shape"),
    ("shape", {"boxes": [[BOX]] * 3, "box_indices": None}, SHAPE, "batch size"),
    ("setting", {"box_format": "ltrb"}, SHAPE, "box_format is 'ltrb'"),
    ("setting", {"data_format": "NHWC"}, SHAPE, "data_format is 'NHWC'"),
    ("index", {"box_indices": [0, 2]}, DATA, r"box_indices\[1\] is 2"),
    ("index", {"box_indices": [-2, 0]}, DATA, r"box_indices\[0\] is -2"),
    ("index", _counts(-1, 3), DATA, r"boxes_per_image\[0\] is -1"),
    ("index", _counts(1, 2), DATA, "sums to 3"),
    *(
        ("coordinate", {"boxes": [BOX, [0, 0, x, 1]]}, DATA, r"boxes\[1\].*finite")
        for x in NOT_FINITE
    ),
]
SCALE_REFUSALS = [
    ("setting", {"spatial_scale": x}, SHAPE, "spatial_scale is") for x in NOT_POSITIVE
]


def huge_box_probe(name, function, good, expected):
    """Every box is far larger than the map, and each crop of each channel must be `expected`."""

    def run():
        crops = function(
            **good | {"boxes": np.broadcast_to([0, 0, 1e9, 1e9], np.shape(good["boxes"]))}
        )
        return None if np.allclose(np.moveaxis(crops, -1, 0), expected, atol=1e-12) else str(crops)

    return Probe("huge_box", name, run)


def upload(case, device, attributes, misaligned=False, **changes):
    boxes, indices = case.box_arguments()
    indices |= changes
    return Regions(
        [device.upload(case.in_layout(level), case.dtype, misaligned) for level in case.maps],
        device.upload(indices.pop("boxes", boxes)),
        {name: device.upload(value) for name, value in indices.items()},
        device.upload(case.as_crops(case.crops_gradient), case.dtype, misaligned),
        attributes | level_attributes(case.strides, case.box_format, case.canonical_size),
    )


def results(op):
    return [array.download().astype(np.float64) for array in op.outputs]


def run(sequence):
    """Returns the crops, and the maps' gradients."""
    for op in sequence:
        op()
    return results(sequence[0])[0], results(sequence[-1])


def conforms(raw_ops, case, device, misaligned=False):
    regions, sequence = raw_ops(case, device, misaligned=misaligned)
    case.check(*run(sequence))
    is_maximum = getattr(case, "mode", "max").endswith("max")
    if is_maximum and all(np.isfinite(level).all() for level in case.maps):
        # Second derivatives run the forward op on winners that are given.
        again = regions.forward(case.forward_op, winners=sequence[-2].outputs[-1:])
        again()
        numbers.assert_close(results(again)[0], case.expected[0], case.dtype)


def repeats(raw_ops, case, device):
    def bits():
        crops, gradients = run(raw_ops(case, device)[1])
        return [array.tobytes() for array in [crops, *gradients]]

    assert bits() == bits() == bits()


def bad_boxes_give_nan(raw_ops, case, device):
    """Each fault spoils rows 1 and 2 or all rows, which must then act as padding does backward."""
    rows = np.arange(len(case.boxes))
    case = dataclasses.replace(case, images=rows * 0)
    some, boxes = np.isin(rows, [1, 2]), case.box_arguments()[0]

    def spoilt(values, first, second):
        values = values.copy()
        values[1], values[2] = first, second
        return values

    counted = dataclasses.replace(case, batching="counts")
    column = dataclasses.replace(case, batching="column")
    counts = counted.box_arguments()[1]["boxes_per_image"]
    for form, changes, bad in [
        (case, {"boxes": spoilt(boxes, np.nan, [0, 0, np.inf, 1])}, some),
        (case, {"box_indices": spoilt(case.images, -2, 2**40)}, some),
        (case, {"levels": spoilt(case.images, -1, 1)}, some),
        (column, {"boxes": np.column_stack([spoilt(boxes[:, 0] * 0, 0.5, 1e30), boxes])}, some),
        (counted, {"boxes_per_image": counts + 1}, rows >= 0),
        (counted, {"boxes_per_image": -counts}, rows >= 0),
    ]:
        crops, gradients = run(raw_ops(form, device, **changes)[1])
        assert np.isnan(crops[bad]).all(), changes
        crops[bad] = 0
        dataclasses.replace(case, images=np.where(bad, -1, 0)).check(crops, gradients)
