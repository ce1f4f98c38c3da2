"""The GPU's benchmark, on the emulator."""

import dataclasses

from benchmarks import operators, tasks
from benchmarks.gpu import rows, run
from benchmarks.operators.box_coder import CoderTask
from benchmarks.operators.matching import MatchTask
from benchmarks.operators.max_pool import MaxPoolTask
from benchmarks.operators.max_unpool import UnpoolTask
from benchmarks.operators.overlap import OverlapTask
from benchmarks.operators.paste import PasteTask
from benchmarks.operators.roi_align import AlignTask
from benchmarks.operators.roi_pool import RoiPoolTask
from benchmarks.operators.rotated_align import RotatedTask
from benchmarks.operators.suppression import NmsTask, NmsWorkload
from benchmarks.regions import RoiWorkload
from harness.device import Device


def test_benchmark(built):
    device = Device(built / "testing" / "libemulated_plain.so")
    stopwatch = run.Stopwatch(device, flush_bytes=1 << 12, rounds=1)
    work = RoiWorkload(2, (40, 48), (4, 8), 8, 3, (8, 30), 2, 2, objects=2)
    named = [("tiny", AlignTask(work, backward, 1)) for backward in (False, True)]
    named += [
        ("rotated", RotatedTask(work, True, 1)),
        ("pool", RoiPoolTask(dataclasses.replace(work, strides=(4,)), True, 1)),
        ("max_pool", MaxPoolTask(((1, 5, 6, 4), 3, 2, 1), True, 1)),
        ("max_unpool", UnpoolTask((1, 4, 6, 4), True, 1)),
        ("iou", OverlapTask(9, False, 1)),
        ("nms", NmsTask(NmsWorkload(2, 20, 3, True, 0.5, 0.05, 5), False, 1)),
        ("match", MatchTask((2, 3), 4, False, 1, image_size=(16, 24))),
        ("paste", PasteTask(2, 4, (20, 30), False, 1)),
        *((f"coder_{x}", CoderTask((2, 3), x, False, 1)) for x in (False, True)),
    ]
    chosen = [row for name, task in named for row in rows.of_task(name, task)]

    def itself(task, dtype):
        return [rows.of_task("", task)[0].ours(device)]

    def wrong(task, dtype):
        [variant] = itself(task, dtype)
        return [tasks.Variant(variant.run, lambda run: [2 * x + 1 for x in variant.results(run)])]

    found = dict(run.measure(chosen, stopwatch, itself))
    assert "tiny + backward, bfloat16" in found
    assert all(set(times) == {"tf_roi", "pytorch", "floor"} for times in found.values())
    found = dict(run.measure(chosen, stopwatch, wrong))
    assert all("disagrees" in found[x.name]["failure"] for x in chosen if x.dtype == "float32")


def test_rows_can_be_listed_for_every_operator():
    """An operator without raw ops for its whole task has no row, and must not stop the run."""
    one_of_each = {make.func.operator: name for name, make in operators.TASKS.items()}
    listed = [row.name for row in rows.matching([*one_of_each.values(), "deform_c3_*"])]
    assert {"deform_c3_windows, float32", "paste_coco, float32"} <= set(listed)
    assert "deform_c3, float32" not in listed
