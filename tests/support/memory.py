"""Measurements of memory, each for a process of its own."""

import ctypes
import gc

import numpy as np
import tensorflow as tf

import tf_roi
from harness.memory import memory_bytes, peak_bytes
from tests import records
from tests.support import programs


def _size(tensors):
    return sum(x.shape.num_elements() * x.dtype.size for x in tensors)


def _measure(call):
    """The peak of each pass, and the size of its results."""
    tensors = {name: tf.constant(x) for name, x in call.arrays.items()}
    tf.constant(np.zeros(1))  # TensorFlow frees its copy of an array at the next conversion.
    sources = [tensors[name] for name in call.sources]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        peak, results = peak_bytes(lambda: call(*tensors.values()))
    found = {"inputs": _size(tensors.values()), "forward": (peak, _size(results))}
    if sources:
        targets = [x for x in results if x.dtype.is_floating]
        upstream = list(map(tf.ones_like, targets))
        peak, gradients = peak_bytes(lambda: tape.gradient(targets, sources, upstream))
        found["backward"] = peak, _size(gradients)
    return found


def of_records():
    gc.freeze()  # Each measurement collects.
    found = []
    for record in records.ALL:
        for call, forward, backward in record.memory():
            _measure(call)  # The first use of anything takes some for good.
            before = memory_bytes("VmRSS")
            own = _measure(call) | {"kept": memory_bytes("VmRSS") - before}
            found.append(
                own | {"call": repr(call), "most": {"forward": forward, "backward": backward}}
            )
    return found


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
