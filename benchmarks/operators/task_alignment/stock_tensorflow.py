"""The dense formula under XLA, which pairs every box with every point."""

import functools
import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from benchmarks.operators.task_alignment import AlignmentTask
from benchmarks.peers.tensorflow_common import use_cpu
from benchmarks.tasks import Variant


def _ciou(first: list[tf.Tensor], second: list[tf.Tensor]) -> tf.Tensor:
    (x1, y1, x2, y2), (u1, v1, u2, v2) = first, second
    shared = tf.nn.relu(tf.minimum(x2, u2) - tf.maximum(x1, u1))
    shared *= tf.nn.relu(tf.minimum(y2, v2) - tf.maximum(y1, v1))
    iou = shared / ((x2 - x1) * (y2 - y1) + (u2 - u1) * (v2 - v1) - shared)
    diagonal = tf.square(tf.maximum(x2, u2) - tf.minimum(x1, u1))
    diagonal += tf.square(tf.maximum(y2, v2) - tf.minimum(y1, v1))
    distance = (tf.square((x1 - u1) + (x2 - u2)) + tf.square((y1 - v1) + (y2 - v2))) / 4
    mismatch = tf.square(tf.atan2(x2 - x1, y2 - y1) - tf.atan2(u2 - u1, v2 - v1)) * (4 / math.pi**2)
    return iou - distance / (diagonal + 1e-7) - mismatch * mismatch / (1 - iou + mismatch + 1e-7)


def _match(points: Any, scores: Any, predicted: Any, boxes: Any, labels: Any) -> list[tf.Tensor]:
    """The large tensors are [B, G, A]."""
    x1, y1, x2, y2 = true = tf.split(boxes, 4, 2)
    x, y = tf.unstack(points, axis=1)
    is_inside = (x > x1) & (x < x2) & (y > y1) & (y < y2) & (labels[..., None] >= 0)
    overlaps = tf.nn.relu(_ciou(true, tf.unstack(predicted[:, None], axis=3)))
    at_labels = tf.gather(tf.transpose(scores, [0, 2, 1]), tf.maximum(labels, 0), batch_dims=1)
    cubes = overlaps * overlaps * overlaps
    alignments = tf.where(is_inside, tf.sqrt(at_labels) * cubes * cubes, 0)
    least = tf.math.top_k(alignments, 10).values[..., -1:]
    is_chosen = (alignments >= least) & (alignments > 0)
    indices = tf.argmax(tf.where(is_chosen, overlaps, -1), 1)
    is_kept = is_chosen & tf.equal(
        indices[:, None], tf.range(boxes.shape[1], dtype="int64")[:, None]
    )
    overlaps, alignments = (tf.where(is_kept, x, 0) for x in (overlaps, alignments))
    best_overlap, best = (tf.reduce_max(x, 2, keepdims=True) for x in (overlaps, alignments))
    qualities = tf.reduce_max(alignments * best_overlap / (best + 1e-9), 1)
    return [indices, tf.cast(tf.reduce_any(is_kept, 1), "int64"), qualities]


def traced(task: AlignmentTask, match: Callable[..., Any], jit_compile: bool) -> dict[str, Variant]:
    use_cpu(task.threads)
    function = tf.function(match, jit_compile=jit_compile, autograph=False)
    run = functools.partial(function, *map(tf.constant, task.inputs))
    return {
        "xla" if jit_compile else "graph": Variant(run, lambda found: [x.numpy() for x in found])
    }


def variants(task: AlignmentTask) -> dict[str, Variant]:
    return traced(task, _match, jit_compile=True)
