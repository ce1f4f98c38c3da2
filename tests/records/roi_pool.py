import functools

import numpy as np

from harness import settings
from harness.raw_ops.roi_pool import raw_ops
from tests.cases import regions, roi_pool
from tests.cases.roi_pool import RoiPoolCase
from tests.draws import training
from tests.draws.regions import roi_pool as draw_roi_pool
from tests.records import _regions
from tests.records._record import ROTATED, SHAPE, XYXY, Record, checks_of, refusals
from tests.support.lazy import tf_roi


def _large_cases():
    rng = np.random.default_rng(0)
    maps, boxes = rng.standard_normal((2, 60, 70, 43)), regions.boxes_over_borders(rng, 500, 60, 70)
    return [RoiPoolCase([maps], boxes, np.arange(500) % 2, (5, 4))]


def _raw_ops(case, device, **changes):
    own = settings.regions.region_attributes(case.output_size, case.box_format, case.data_format)
    uploaded = _regions.upload(case, device, own, **changes)
    return uploaded, raw_ops(uploaded)


def _conforms(case, device, misaligned=False):
    _regions.conforms(_raw_ops, case, device, misaligned)
    uploaded, (with_argmax, _) = _raw_ops(case, device, misaligned=misaligned)
    [plain] = raw_ops(uploaded, backward=False)
    np.testing.assert_array_equal(_regions.run([plain, with_argmax])[0], case.expected[0])
    case.check_argmax(with_argmax.outputs[1].download())


def _backend_checks():
    cases = roi_pool.cases()
    pyramid = RoiPoolCase(**regions.awkward_regions()["many_levels"])  # Only the raw ops take one.
    crowds = {f"crowded_{name}": RoiPoolCase(**x) for name, x in regions.crowds().items()}
    return checks_of(_conforms, cases | crowds) | {
        "pyramid": functools.partial(_regions.conforms, _raw_ops, pyramid),
        "misaligned": functools.partial(_conforms, cases["many_tiles"], misaligned=True),
        "repeats": functools.partial(_regions.repeats, _raw_ops, cases["crowd"]),
        "bad_boxes": functools.partial(_regions.bad_boxes_give_nan, _raw_ops, cases["many_bins"]),
    }


def _probes():
    call = "roi_pool", tf_roi.roi_pool, _regions.GOOD
    rows = _regions.CROP_REFUSALS + _regions.BOX_REFUSALS + _regions.SCALE_REFUSALS
    rows += [
        ("setting", ROTATED, SHAPE, "box_format is 'center_xywhr_deg_ccw'"),
        ("setting", {"position_sensitive": True, "return_argmax": True}, SHAPE, "return_argmax"),
    ]
    # Only the first bin of a huge box is on the map.
    return [*refusals(*call, rows), _regions.huge_box_probe(*call, [[1, 0], [0, 0]])]


def _exports():
    return {
        "crops": (tf_roi.layers.RoIPool(3, spatial_scale=0.8, **XYXY), {"MaxRoiPool"}),
        "argmax": (tf_roi.layers.RoIPool(2, return_argmax=True, **XYXY), set()),
    }


RECORDS = [
    Record(
        name="roi_pool",
        families=["roi_pool"],
        ops=["RoiPool", "RoiPoolWithArgmax", "RoiPoolGrad"],
        cases=roi_pool.cases,
        kernel_edges=[],
        stock_edges=["float32_edges"],
        large_cases=_large_cases,
        backend_checks=_backend_checks,
        probes=_probes,
        program=lambda maps, boxes: tf_roi.roi_pool(maps, boxes, 2, **XYXY),
        model=lambda maps, boxes: tf_roi.layers.RoIPool(2, **XYXY)(maps, boxes),
        exports=_exports,
        draws={"map": draw_roi_pool},
        memory=training.roi_pool,
    )
]
