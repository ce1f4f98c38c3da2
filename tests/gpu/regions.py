"""Checks of the region operators. Each takes a Device."""

import dataclasses
import functools

import numpy as np

from benchmarks.gpu import ops
from tests.cases import numbers, roi_align, roi_pool
from tests.data import regenerate as stored


def upload(device, case, misaligned=False, **changes):
    boxes, indices = case.box_arguments()
    indices |= changes
    return ops.Regions(
        [device.upload(case.in_layout(level), case.dtype, misaligned) for level in case.maps],
        device.upload(indices.pop("boxes", boxes)),
        {name: device.upload(value) for name, value in indices.items()},
        device.upload(case.as_crops(case.crops_gradient), case.dtype, misaligned),
        case.strides,
        case.canonical_size,
        case.box_format,
        case.channels_first,
    )


def results(op):
    return [array.download().astype(np.float64) for array in op.outputs]


def run(case, regions):
    sequence = getattr(ops, case.operator)(regions, case.settings)
    for op in sequence:
        op()
    return results(sequence[0])[0], results(sequence[-1]), sequence


def conforms(case, device, misaligned=False):
    regions = upload(device, case, misaligned)
    crops, gradients, sequence = run(case, regions)
    case.check(crops, gradients)
    if case.settings.get("mode") != "avg" and all(np.isfinite(level).all() for level in case.maps):
        # Second derivatives run the forward op on winners that are given.
        winners = sequence[-2].outputs[-1:]
        again = regions.op(case.forward_op, case.settings, [regions.like_crops()], winners)
        again()
        numbers.assert_close(results(again)[0], case.expected[0], case.dtype)


def pool_conforms(case, device, misaligned=False):
    conforms(case, device, misaligned)
    regions = upload(device, case, misaligned)
    [plain], (with_argmax, _) = (ops.roi_pool(regions, {}, backward) for backward in (False, True))
    plain(), with_argmax()
    np.testing.assert_array_equal(results(plain)[0], case.expected[0])
    case.check_argmax(with_argmax.outputs[1].download())


def box_gradient_conforms(case, device):
    regions = upload(device, case)
    sequence = run(case, regions)[2]
    op = regions.op(
        "RoiAlignBoxGrad", case.settings, winners=sequence[1].outputs if case.mode != "avg" else ()
    )
    op()
    case.check_box_gradient(results(op)[0])


def garden_conforms(settings, arrays, device):
    levels = [int(key) for key in settings["levels"]]
    regions = ops.Regions(
        [device.upload(arrays[f"features{level}"]) for level in levels],
        device.upload(arrays["boxes"]),
        {},
        device.upload(arrays["upstream"]),
        [2**level for level in levels],
        box_format="yxyx",
    )
    own = {
        "sampling_ratio": 1,
        "aligned": False,
        "mode": "avg",
        "garden_offset": settings["sample_offset"],
    }
    sequence = [*ops.roi_align(regions, own), regions.op("RoiAlignBoxGrad", own)]
    for op in sequence:
        op()
    stored.check_garden(arrays, *(found for op in sequence for found in results(op)))


def repeats(case, device):
    def bits():
        crops, gradients, _ = run(case, upload(device, case))
        return [array.tobytes() for array in [crops, *gradients]]

    assert bits() == bits() == bits()


def bad_boxes_give_nan(case, device):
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
        crops, gradients, _ = run(form, upload(device, form, **changes))
        assert np.isnan(crops[bad]).all(), changes
        crops[bad] = 0
        dataclasses.replace(case, images=np.where(bad, -1, 0)).check(crops, gradients)


def workspace_is_linear(case, device):
    """Boxes that each cover the whole map would make lists of tiles grow as boxes times tiles."""
    maps = [np.ones((1, 64, 64, 1))]
    whole = dataclasses.replace(
        case, maps=maps, boxes=[[0, 0, 64, 64]] * 20, images=[0] * 20, crops_gradient=None
    )
    sequence = run(whole, upload(device, whole))[2]
    assert 0 < sum(array.nbytes for array in sequence[-1].workspace) < 100 * 20 + 8 * 16 * 16


def checks():
    align = roi_align.cases()
    found = {f"align_{name}": functools.partial(conforms, case) for name, case in align.items()}
    for mode in ("avg", "max"):
        found |= {
            f"align_misaligned_{mode}": functools.partial(
                conforms, align[f"many_tiles_{mode}"], misaligned=True
            ),
            f"align_repeats_{mode}": functools.partial(repeats, align[f"crowd_{mode}"]),
            f"align_bad_boxes_{mode}": functools.partial(
                bad_boxes_give_nan, align[f"many_bins_{mode}"]
            ),
        }
    found["align_workspace"] = functools.partial(workspace_is_linear, align["one_pixel_avg"])
    for name, case in roi_align.box_gradient_cases().items():
        found[f"box_gradient_{name}"] = functools.partial(box_gradient_conforms, case)
    for number, (_, settings, arrays) in enumerate(stored.load("garden")):
        found[f"garden_{number}"] = functools.partial(garden_conforms, settings, arrays)
    pool = roi_pool.cases()
    found |= {
        f"roi_pool_{name}": functools.partial(pool_conforms, case) for name, case in pool.items()
    }
    return found | {
        "roi_pool_misaligned": functools.partial(
            pool_conforms, pool["many_tiles"], misaligned=True
        ),
        "roi_pool_repeats": functools.partial(repeats, pool["crowd"]),
        "roi_pool_bad_boxes": functools.partial(bad_boxes_give_nan, pool["many_bins"]),
    }
