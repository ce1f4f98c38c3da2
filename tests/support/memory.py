"""Measurements of memory, each for a process of its own."""

import ctypes
import gc

import numpy as np
import tensorflow as tf

import tf_roi
from benchmarks import operators
from benchmarks.growth import memory_bytes, peak_bytes
from benchmarks.operators.matching import MatchTask
from benchmarks.operators.overlap import OverlapTask
from benchmarks.operators.paste import PasteTask
from benchmarks.operators.roi_align import TASKS, ours
from benchmarks.operators.suppression import NmsTask, NmsWorkload
from tests import records
from tests.support import programs


def scratch():
    ours.variants(TASKS["align_small"](True, 2))["eager"].run()
    found = []
    for name in ("align_box", "align_fpn", "align_mask", "align_c4"):
        task = TASKS[name](True, 2)
        variant = ours.variants(task)["eager"]
        before = memory_bytes("VmRSS")
        share = peak_bytes(variant.run)[0] / sum(written for _, written in task.traffic()) - 1
        found.append({"scratch_share": share, "kept": memory_bytes("VmRSS") - before})
        del variant
        gc.collect()
    return found


def detection_peaks():
    """At ten times the benchmark's sizes, as multiples of the size of the tensors."""
    survivors = NmsWorkload(1, 1_000_000, 1, False, 0.5, 0.0, 20_000, "apart")
    tasks = [
        NmsTask(survivors, False, 2),
        MatchTask((10_000,), 10_000, False, 2, image_size=(800, 13_440)),
        PasteTask(100, 28, (2400, 4480), False, 2),
        OverlapTask(6400, False, 2),
    ]
    runs = [operators.contestant(task, "ours").variants(task)["eager"].run for task in tasks]
    sizes = [sum(task.traffic()[0]) + task.boxes.nbytes for task in tasks]
    return [peak_bytes(run)[0] / size for run, size in zip(runs, sizes, strict=True)]


def _backward_peak(call):
    tensors = {name: tf.constant(x) for name, x in call.arrays.items()}
    sources = [tensors[name] for name in call.sources]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        results = call(*tensors.values())
    targets = [x for x in results if x.dtype.is_floating]
    upstream = list(map(tf.ones_like, targets))
    peak, gradients = peak_bytes(lambda: tape.gradient(targets, sources, upstream))
    assert all(x is not None for x in gradients)
    return peak / sum(np.asarray(x).nbytes for x in [*tensors.values(), *results])


def backward_peaks():
    """For each record, as multiples of the size of each call's inputs and results."""
    programs.every_op(*map(tf.constant, programs.inputs()))  # The first use of anything takes some.
    return {
        x.name: list(map(_backward_peak, x.backward.calls())) for x in records.ALL if x.backward
    }


def cache():
    def crops(megabytes, value):
        boxes = np.tile([0, 0, 1, 1], (megabytes, 1))
        return tf_roi.roi_align(tf.fill([1, 1, 1, 256], value), boxes, 32, box_format="xyxy")

    def peak_of(megabytes):
        return peak_bytes(lambda: crops(megabytes, 1.0))[0]

    crops(1, 1.0)
    start = memory_bytes("VmRSS")
    found = {"fresh": peak_of(40), "reused": peak_of(33)}
    # Results that are alive together must not share memory, whatever it held before.
    held = {value: crops(30 + 5 * value, float(value)) for value in range(2, 8)}
    right = [tf.reduce_min(x) == value == tf.reduce_max(x) for value, x in held.items()]
    held.clear()
    return found | {"values_are_right": all(right), "kept": memory_bytes("VmRSS") - start}


class _HeapInfo(ctypes.Structure):
    _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]


def _heap_bytes():
    """What malloc has handed out, which unlike the resident size shows a leak at once."""
    gc.collect()
    query = ctypes.CDLL(None).mallinfo2
    query.restype = _HeapInfo
    info = query()
    return info.field4 + info.field7  # hblkhd and uordblks


def growth(calls):
    """Over eager calls with a gradient. Every tenth adds a graph of every op.

    None fails, since TensorFlow itself keeps some 700 bytes of each eager error, for any op.
    """
    maps, boxes = map(tf.constant, programs.inputs())
    graph = tf.function(programs.every_op, autograph=False).get_concrete_function(maps, boxes)
    align = programs.with_gradient(lambda maps: tf_roi.roi_align(maps, boxes, 2, **programs.XYXY))

    def run(count):
        for turn in range(count):
            align(maps)
            if turn % 10 == 0:
                graph(maps, boxes)

    run(1000)
    before = _heap_bytes()
    run(calls)
    return _heap_bytes() - before
