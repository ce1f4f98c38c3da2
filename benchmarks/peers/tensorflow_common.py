"""What the contestants that run in TensorFlow share."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.regions import RoiTask
from benchmarks.tasks import Task, Variant, channels_first, channels_last
from tf_roi import _tf_private


@functools.cache
def use_cpu(threads: int) -> None:
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)


def with_gradients(forward: Callable[[], Any], inputs: Any, gradient: Any) -> Callable[[], Any]:
    def both_ways() -> Any:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            result = forward()
        # A pool gives values and indices.
        values = result[0] if isinstance(result, tuple) else result
        return result, tape.gradient(values, inputs, gradient)

    return both_ways


def arrays(results: Any) -> list[np.ndarray]:
    return [result.numpy() for result in tf.nest.flatten(results)]


def eager_variants(
    task: Task,
    forward: Callable[[], Any],
    inputs: tf.Tensor,
    gradient: np.ndarray,
    results: Callable[[Any], list[np.ndarray]] = arrays,
) -> dict[str, Variant]:
    """Calls `forward`, and for a backward task also takes the gradient of `inputs`."""
    run = with_gradients(forward, inputs, tf.constant(gradient)) if task.backward else forward
    return {"eager": Variant(run, results)}


def stored(task: RoiTask, array: np.ndarray) -> np.ndarray:
    """Maps or crops in the task's layout."""
    return channels_first(array) if task.work.data_format == "channels_first" else array


def restored(task: RoiTask, tensors: Any) -> list[np.ndarray]:
    """The reverse, and in float32."""
    restore = channels_last if task.work.data_format == "channels_first" else np.asarray
    return [restore(array.astype(np.float32)) for array in arrays(tensors)]


def without_races(run: Callable[[], Any]) -> Any:
    """For comparing results. The threads of `crop_and_resize`'s gradient race, and lose updates."""
    with _tf_private.deterministic_ops():
        return run()


def by_level(
    task: RoiTask, crop: Callable[..., tf.Tensor], levels: list[tuple[Any, ...]]
) -> tuple[Callable[..., Any], list[Any], Callable[[Any], list[np.ndarray]]]:
    """For a peer that crops each level on its own, with channels last.

    `levels` has the arguments of `crop`, the map first. Returns the function to time, its inputs,
    and a variant's `results`.
    """

    padding = [(0, int(task.is_padding.sum())), (0, 0), (0, 0), (0, 0)]  # As ours have.

    def in_layout(features: tf.Tensor, *others: Any) -> tf.Tensor:
        if task.work.data_format == "channels_last":
            return crop(features, *others)
        return tf.transpose(crop(tf.transpose(features, [0, 2, 3, 1]), *others), [0, 3, 1, 2])

    def forward(maps: list[tf.Tensor], *others: Any) -> list[tf.Tensor]:
        first, *later = map(in_layout, maps, *others)
        return [tf.pad(first, padding) if task.is_padding.any() else first, *later]

    def results(returned: Any) -> list[np.ndarray]:
        crops, gradients = returned if task.backward else (returned, [])
        return [task.merge(restored(task, crops)), *restored(task, gradients)]

    upstream = [task.crops_gradient[x.rows] for x in task.levels] if task.backward else None
    if upstream:
        upstream[0] = np.pad(upstream[0], padding)
    inputs = list(map(list, zip(*levels, strict=True)))
    return *as_program(task, forward, inputs, upstream=upstream), results


def as_program(
    task: RoiTask,
    forward: Callable[..., Any],
    inputs: list[Any],
    dtype: str = "float32",
    upstream: Any = None,
) -> tuple[Callable[..., Any], list[Any]]:
    """Returns the function to time, and its inputs as tensors. The maps are the first."""

    def both_ways(gradient: tf.Tensor, maps: Any, *others: Any) -> Any:
        crops, gradients = with_gradients(lambda: forward(maps, *others), maps, gradient)()
        levels = gradients.values() if isinstance(gradients, dict) else gradients
        return crops, [tf.convert_to_tensor(level) for level in levels]  # A gather's is sparse.

    def store(array: np.ndarray) -> tf.Tensor:
        return tf.cast(stored(task, array), dtype)

    inputs = [tf.nest.map_structure(store, inputs[0]), *inputs[1:]]
    if task.backward:
        inputs.insert(0, tf.nest.map_structure(store, upstream or task.crops_gradient))
    return both_ways if task.backward else forward, tf.nest.map_structure(tf.constant, inputs)
