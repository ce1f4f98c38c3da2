"""Both workloads in TensorFlow, from steps that each contestant supplies."""

import abc
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.operators import detector
from benchmarks.operators.detector import InferenceTask, TrainingTask
from benchmarks.peers.tensorflow_common import arrays, use_cpu, without_races
from benchmarks.tasks import Variant

Parts = Iterator[tuple[str, Any]]  # Each one's name, and what it adds to the results.


class Steps(abc.ABC):
    """Boxes are [B, N, 4], as xyxy. Rows past a count are padding."""

    def stored_maps(self, maps: list[np.ndarray]) -> list[np.ndarray]:
        return maps

    def restored_gradient(self, level: np.ndarray) -> np.ndarray:
        return level

    @abc.abstractmethod
    def anchors(self) -> list[tf.Tensor]: ...
    @abc.abstractmethod
    def propose(self, anchors: Any, deltas: Any, logits: Any, count: int) -> tuple[Any, Any]:
        """Returns boxes and their counts."""

    @abc.abstractmethod
    def match(self, anchors: Any, boxes: Any, thresholds: Any, keep_best: bool) -> tuple[Any, Any]:
        """Returns indices and states."""

    @abc.abstractmethod
    def sample(self, states: Any, count: int, share: float, seed: Any) -> tuple[Any, Any]:
        """Returns rows and their states, with the objects first."""

    @abc.abstractmethod
    def encode(self, boxes: Any, anchors: Any, variance: Any) -> tf.Tensor: ...
    @abc.abstractmethod
    def decode(self, deltas: Any, anchors: Any, variance: Any) -> tf.Tensor: ...
    @abc.abstractmethod
    def crop(self, maps: Any, boxes: Any, side: int) -> tf.Tensor: ...
    @abc.abstractmethod
    def crop_masks(self, masks: Any, boxes: Any, owners: Any) -> tf.Tensor:
        """From masks [M, H, W, 1], boxes [K, 4] and their masks' rows [K]."""

    @abc.abstractmethod
    def suppress(self, boxes: Any, scores: Any) -> tuple[Any, Any]:
        """Returns boxes and scores."""

    @abc.abstractmethod
    def paste(self, masks: Any, boxes: Any) -> tf.Tensor: ...


def clip(boxes: tf.Tensor) -> tf.Tensor:
    return tf.minimum(tf.maximum(boxes, 0.0), np.array(detector.IMAGE_SIZE[::-1] * 2, "f"))


def highest_lots(states: tf.Tensor, count: int, share: float, lots: tf.Tensor) -> tuple[Any, Any]:
    """Sampling, by lots from 0 to 1. There is always enough background."""
    best, objects = tf.math.top_k(tf.where(states > 0, lots, -1.0), int(count * share))
    background = tf.math.top_k(tf.where(tf.equal(states, 0), lots, -1.0), count).indices
    found = tf.reduce_sum(tf.cast(best >= 0, tf.int32), 1, keepdims=True)
    slots = tf.range(count)[None]
    places = tf.where(slots < found, slots, slots - found + objects.shape[1])
    rows = tf.gather(tf.concat([objects, background], 1), places, batch_dims=1)
    return rows, tf.cast(slots < found, tf.int64)


def _first_rows(states: tf.Tensor, count: int, share: float, seed: Any) -> tuple[Any, Any]:
    return highest_lots(states, count, share, tf.linspace(1.0, 0.0, states.shape[1]))


def _smooth_l1(deltas: tf.Tensor, wanted: tf.Tensor, is_object: tf.Tensor) -> tf.Tensor:
    errors = tf.abs(deltas - tf.where(is_object[..., None], wanted, deltas))
    errors = tf.where(errors < 1 / 9, 4.5 * errors * errors, errors - 1 / 18)
    return tf.reduce_mean(tf.reduce_sum(errors, 2))


def inference(steps: Steps, network: Any) -> Parts:
    count = InferenceTask.proposals
    proposals, _ = steps.propose(steps.anchors(), network["deltas"], network["logits"], count)
    yield "Proposals", proposals
    yield "Box crops", steps.crop(network["maps"], proposals, 7)
    boxes = steps.decode(
        network["class_deltas"][:, :, 1:], proposals[:, :, None], detector.VARIANCE
    )
    boxes, scores = steps.suppress(clip(boxes), tf.nn.softmax(network["class_logits"])[..., 1:])
    yield "Decoding, suppression", (boxes, scores)
    yield "Mask crops", steps.crop(network["maps"], boxes, 14)
    yield "Pasting", steps.paste(tf.sigmoid(network["mask_logits"]), boxes)


def training(steps: Steps, network: Any, truth: Any, upstream: Any, sample: Any = None) -> Parts:
    sample, pick = sample or steps.sample, functools.partial(tf.gather, batch_dims=1)
    images, most = len(TrainingTask.counts), detector.MOST_OBJECTS
    with tf.GradientTape() as tape:
        tape.watch(network)
        levels = steps.anchors()
        guesses = tf.nest.map_structure(tf.stop_gradient, (network["deltas"], network["logits"]))
        proposals, counts = steps.propose(levels, guesses[0], guesses[1], TrainingTask.proposals)
        yield "Proposals", proposals

        anchors = tf.concat(levels, 0)
        matched, states = steps.match(anchors, truth["boxes"], (0.3, 0.7), True)
        yield "Matching anchors", (matched[0, 0], states[0, 0])
        rows, states = sample(states, 256, 0.5, truth["seed"])
        yield "Sampling anchors", rows
        logits, deltas = (
            pick(tf.concat([tf.reshape(x, [images, -1, *inner]) for x in network[name]], 1), rows)
            for name, inner in (("logits", []), ("deltas", [4]))
        )
        wanted = pick(truth["boxes"], pick(matched, rows))
        wanted = steps.encode(wanted, tf.gather(anchors, rows), None)
        errors = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(states, tf.float32), logits)
        losses = [tf.reduce_mean(errors), _smooth_l1(deltas, wanted, states > 0)]

        candidates = tf.concat([proposals, truth["boxes"]], 1)
        matched, states = steps.match(candidates, truth["boxes"], (0.5, 0.5), False)
        is_real = tf.concat([tf.sequence_mask(counts, proposals.shape[1]), truth["labels"] > 0], 1)
        rows, states = sample(tf.where(is_real, states, -1), detector.SAMPLES, 0.25, -truth["seed"])
        boxes, matched = pick(candidates, rows), pick(matched, rows)
        labels = pick(truth["labels"], matched) * states
        wanted = steps.encode(pick(truth["boxes"], matched), boxes, detector.VARIANCE)
        errors = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, network["class_logits"])
        deltas = tf.gather(network["class_deltas"], labels, batch_dims=2)
        losses += [tf.reduce_mean(errors), _smooth_l1(deltas, wanted, states > 0)]

        owners = tf.reshape(matched[:, :most] + truth["first_masks"][:, None], [-1])
        wanted = steps.crop_masks(truth["masks"], tf.reshape(boxes[:, :most], [-1, 4]), owners)
        logits = network["mask_logits"]
        errors = tf.nn.sigmoid_cross_entropy_with_logits(tf.reshape(wanted, logits.shape), logits)
        # Each image has enough objects to fill its rows.
        losses.append(tf.reduce_mean(errors))
        yield "Targets, losses", tf.stack(losses)

        crops = [steps.crop(network["maps"], boxes, 7)]
        yield "Box crops", crops[0]
        crops.append(steps.crop(network["maps"], boxes[:, :most], 14))
        yield "Mask crops", crops[1]
    found = tape.gradient([*crops, *losses], network, [*upstream, *map(tf.ones_like, losses)])
    yield "Backward", tf.nest.map_structure(tf.convert_to_tensor, found)


def prepare(task: InferenceTask, steps: Steps) -> tuple[Callable[..., Parts], list[Any]]:
    """Returns the task's program, and the tensors to call it with."""
    use_cpu(task.threads)
    inputs: list[Any] = [task.network | {"maps": steps.stored_maps(task.network["maps"])}]
    if isinstance(task, TrainingTask):
        truth = {
            "boxes": tf.ragged.stack(task.boxes).to_tensor(),
            "labels": tf.ragged.stack(task.labels).to_tensor(),
            "masks": np.concatenate(task.masks)[..., None],
            "first_masks": np.cumsum((0, *task.counts[:-1])),
            "seed": np.array([1, 2]),
        }
        inputs += [truth, task.upstream]
    program = training if isinstance(task, TrainingTask) else inference
    return functools.partial(program, steps), tf.nest.map_structure(tf.constant, inputs)


def variant(task: InferenceTask, steps: Steps, compiles: bool = False) -> Variant:
    program, inputs = prepare(task, steps)

    def traced(**more: Any) -> Callable[[], Any]:
        function = tf.function(
            lambda *x: dict(program(*x, **more)), jit_compile=compiles, autograph=False
        )
        return functools.partial(function, *inputs)

    def of_inference(parts: Any) -> list[np.ndarray]:
        names = ["Decoding, suppression", "Box crops", "Mask crops", "Pasting"]
        return task.summary(*(x[0] for x in arrays([parts[name] for name in names])))

    def of_training(_: Any) -> list[np.ndarray]:
        parts = without_races(traced(sample=_first_rows))
        maps = map(steps.restored_gradient, arrays(parts["Backward"]["maps"]))
        return [*arrays([parts[x] for x in ("Targets, losses", "Box crops", "Mask crops")]), *maps]

    return Variant(traced(), of_training if isinstance(task, TrainingTask) else of_inference)
