"""What the CUDA kernels cost, by counts that no machine's speed enters, and the model on them."""

import dataclasses
import functools

import numpy as np
import pytest

from benchmarks.gpu import box_kinds, counts, model, rows, tables
from benchmarks.gpu.counts import Launch
from benchmarks.gpu.variants import as_variant
from benchmarks.operators.assignment import AssignTask
from benchmarks.operators.attention import AttentionTask, AttentionWorkload
from benchmarks.operators.match_sampling import DrawTask
from benchmarks.operators.max_unpool import UnpoolTask
from benchmarks.operators.merging import MergeTask
from benchmarks.operators.overlap import OverlapTask
from benchmarks.operators.overlap import cuda as overlap
from benchmarks.operators.position_sensitive import SensitiveTask
from benchmarks.operators.roi_align import AlignTask
from benchmarks.operators.roi_align import cuda as roi_align
from benchmarks.operators.rotated_align import RotatedTask
from benchmarks.operators.suppression import NmsTask, NmsWorkload
from benchmarks.operators.suppression import cuda as suppression
from benchmarks.operators.volume_align import VolumeTask
from benchmarks.regions import RoiWorkload
from harness import figures
from harness.raw_ops.matching import raw_op as raw_matching
from harness.raw_ops.overlap import raw_gradient
from harness.raw_ops.roi_align import raw_ops


@pytest.fixture
def count(built):
    return functools.partial(counts.count, built / "testing" / "libemulated_plain.so")


def of_task(task, dtype="float32"):
    return next(row.ours for row in rows.of_task("", task) if row.dtype == dtype)


def of_op(make_op, task, **changes):
    return lambda device: as_variant([make_op(device, task, **changes)])


_BOXES = RoiWorkload(1, (128, 160), (4,), 64, 30, (16, 64), 7, 2)
_SCAN = RoiWorkload(1, (96, 96), (2,), 16, 60, (8, 24), 7, 2)
_PHOTO = RoiWorkload(1, (200, 300), (1,), 3, 4, (40, 150), 56, 1)
_HUGE_BOX = RoiWorkload(1, (256, 256), (1,), 64, 1, (250, 251), 14)
_PROPOSALS = NmsWorkload(1, 3000, 1, False, 0.7, 0.0, 1000)
_SAME_BOX = dataclasses.replace(_PROPOSALS, hardship="same")
_ENCODER = AttentionWorkload(1, ((12, 16), (6, 8)), (4, 4), heads=2)
_CLASSES = NmsWorkload(1, 1500, 40, False, 0.7, 0.001, 60)

WORKLOADS = {
    "align": lambda: of_task(AlignTask(_BOXES, True, 1)),
    "rotated": lambda: of_task(RotatedTask(_BOXES, True, 1)),
    "rotated_float16": lambda: of_task(RotatedTask(_BOXES, True, 1), "float16"),
    "volume": lambda: of_task(VolumeTask(_SCAN, True, 1)),
    "sensitive": lambda: of_task(SensitiveTask("roi_align", True, 1)),
    "photo": lambda: of_task(AlignTask(_PHOTO, True, 1)),
    "huge_box": lambda: of_task(AlignTask(_HUGE_BOX, False, 1)),
    "unpool": lambda: of_task(UnpoolTask((1, 40, 60, 16), False, 1)),
    "nms": lambda: of_task(NmsTask(_PROPOSALS, False, 1)),
    "nms_same_box": lambda: of_task(NmsTask(_SAME_BOX, False, 1)),
    "nms_soft": lambda: of_op(suppression.of_task, NmsTask(_CLASSES, False, 1), soft_sigma=0.25),
    "merge": lambda: of_task(MergeTask(1000, 140, "union", False, 1)),
    "draw": lambda: of_task(DrawTask((2, 3000), False, 1)),
    "assign": lambda: of_task(AssignTask((4, 300, 40), False, 1)),
    "attend": lambda: of_task(AttentionTask(_ENCODER, True, 1)),
    "rotated_iou": lambda: of_op(overlap.of_task, OverlapTask(200, False, 1), kind="rotated"),
    "ciou": lambda: of_op(overlap.of_task, OverlapTask(200, False, 1), mode="ciou"),
}

# The most launches and hand-overs, steps, longest chain, bytes, and float64 operations. Those that
# depend on the compiler are up to half as much again as g++ 12 gives.
BUDGETS = {
    "align": (3, 660_000, 3_100, 1_500_000, 840_000),
    "rotated": (4, 920_000, 4_000, 1_500_000, 7_200_000),
    "rotated_float16": (4, 860_000, 5_200, 770_000, 7_100_000),
    "volume": (4, 11_000_000, 11_000, 10_000_000, 2_700_000),
    "sensitive": (4, 16_000_000, 3_200, 21_000_000, 3_400_000),
    "photo": (4, 400_000, 1_400, 1_500_000, 1_200_000),
    "huge_box": (1, 1_100_000, 11_000, 17_000_000, 190_000),
    "unpool": (5, 22_000, 170, 300_000, 0),
    "nms": (15, 600_000, 8_000, 410_000, 0),
    "nms_same_box": (8, 500_000, 3_300, 370_000, 0),
    "nms_soft": (7, 540_000, 12_000, 680_000, 0),
    "merge": (11, 290_000, 3_200, 170_000, 0),
    "draw": (6, 250_000, 1_400, 430_000, 0),
    "assign": (1, 80_000, 4_000, 300_000, 640_000),
    "attend": (7, 470_000, 6_300, 760_000, 0),
    "rotated_iou": (3, 58_000, 540, 250_000, 60_000),
    "ciou": (3, 87_000, 470, 190_000, 2_400),
}


@pytest.mark.parametrize("name", WORKLOADS)
def test_budget(count, name):
    launches = count(WORKLOADS[name]())
    total = counts.total(launches)
    found = len(launches) + total.hand_overs, total.steps, total.chain, total.bytes, total.float64
    assert all(np.less_equal(found, BUDGETS[name])), found


@pytest.mark.parametrize("kind", [AlignTask, RotatedTask])
@pytest.mark.parametrize("in_boxes", [False, True])
@pytest.mark.parametrize(("boxes", "ratio"), [(400, 2), (3, 40)])
def test_float64_work_does_not_grow_with_the_channels(count, kind, in_boxes, boxes, ratio):
    """Within the channels that one block takes. Enough boxes keep the patches the same."""
    workload = RoiWorkload(1, (64, 64), (4,), 4, boxes, (8, 30), 2, ratio)
    first = kind(workload, True, 1)

    def operations(channels):
        task = kind(dataclasses.replace(workload, channels=channels), True, 1)
        task.boxes = first.boxes  # Those that are drawn depend on the channels.
        own = (first.turned, "center_xywhr_rad_ccw") if kind is RotatedTask else ()

        def variant(device):
            regions = roi_align.regions_of(device, task, "float32", *own)
            if in_boxes:
                return as_variant([regions.box_gradient("RoiAlignBoxGrad")])
            return as_variant(raw_ops(regions))

        return counts.total(count(variant)).float64

    assert 0 < operations(64) < 1.05 * operations(4)


def _rotated_gradient(device, boxes):
    forward = overlap.of_task(device, OverlapTask(boxes, False, 1), "rotated")
    return raw_gradient(forward, device.upload(np.ones((boxes, boxes), np.float32)))


def _rotated_suppression(device, boxes, **settings):
    work = dataclasses.replace(_PROPOSALS, boxes=boxes, max_detections=boxes)
    return suppression.of_task(device, NmsTask(work, False, 1), "rotated", **settings)


def _rotated_matching(device, boxes):
    """The anchors fill one block."""
    task = OverlapTask(256, False, 1)
    anchors, truths = (box_kinds.convert(x, "rotated") for x in (task.boxes, task.others))
    return raw_matching(
        device.upload(anchors),
        device.upload(truths[None, :boxes]),
        box_format=box_kinds.FORMATS["rotated"],
        thresholds=(0.4, 0.5),
        keep_best=False,
        index_dtype="int64",
    )


@pytest.mark.parametrize(
    "make_op",
    [
        lambda device, boxes: overlap.of_task(device, OverlapTask(boxes, False, 1), "rotated"),
        _rotated_gradient,
        _rotated_suppression,
        functools.partial(_rotated_suppression, soft_sigma=0.25),
        _rotated_matching,
    ],
    ids=["iou", "gradient", "hard", "soft", "matching"],
)
def test_float64_work_does_not_grow_with_the_pairs(count, make_op):
    """Reading a box takes about 100 operations. Each is read a few times, and is in 200 pairs."""
    boxes = 200
    operations = counts.total(count(lambda device: as_variant([make_op(device, boxes)]))).float64
    assert 0 < operations < 1000 * boxes


def test_bytes_are_those_of_the_tensors(count):
    task = UnpoolTask((2, 8, 12, 8), False, 1)
    clear, cells, *bidding = count(of_task(task))
    assert cells.bytes == sum(task.traffic()[0])
    # Writing a flag moves its sector both ways. The bidding only reads that flag.
    assert [launch.bytes for launch in [clear, *bidding]] == [64, 32, 32, 32]


def test_fit_finds_the_constants_that_made_the_timings():
    rng, constants = np.random.default_rng(0), np.array([2e-6, 9e-12, 5e-9, 1e-12])
    sizes = np.exp(rng.uniform(0, 5, (60, 2, 5))) * [1e5, 200, 1e6, 0, 0.02]
    workloads = [[Launch(*launch) for launch in own] for own in sizes.astype(int)]
    timings = [(launches, model.seconds(launches, constants)) for launches in workloads]
    np.testing.assert_allclose(model.fit(timings), constants, rtol=0.05)


@pytest.mark.only_for
def test_model_command(built, capsys):
    model.main(["align_small"])
    header, _, first, *_ = capsys.readouterr().out.splitlines()
    cells = dict(zip(header.split(" | "), first.split(" | "), strict=True))
    assert (cells["| Row"], cells["Launches"]) == ("| align_small, float32", "1")
    assert 0.003 < float(cells["Modelled ms |"].rstrip(" |")) < 0.05


def test_docs_have_the_stored_figures():
    page = tables.PAGE.read_text()
    assert page.count("<!-- end -->") == 3
    assert tables.rewritten(page) == page, "run python -m benchmarks.gpu.tables"
    assert set(figures.read()["counts"]) == set(figures.read()["rows"])
