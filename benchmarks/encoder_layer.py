"""Times a training step of one encoder layer of Deformable DETR, and measures its memory.

`python -m benchmarks.encoder_layer` takes a few minutes.
"""

import contextlib
import functools
import itertools
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

from benchmarks import report
from benchmarks.operators.attention import ENCODER
from benchmarks.sampling import normal, pixel_centres
from benchmarks.tasks import check_agreement
from harness.memory import peak_bytes

_WIDTH, _HIDDEN = ENCODER.heads * ENCODER.depth, 1024
_ROUNDS = 5
_FORMS = ("tf_roi", "Gathers", "No sampling")
_step: Any = None  # Each process has one.


def _attention(form: str) -> Any:
    import tensorflow as tf

    import tf_roi
    from benchmarks.operators.attention import stock_tensorflow

    class WithGathers(tf_roi.layers.DeformableAttention):
        @staticmethod
        def attend(*tensors: Any, **_: Any) -> Any:
            return stock_tensorflow.attend(ENCODER, *tensors)

    class WithoutSampling(tf_roi.layers.DeformableAttention):
        """What no kernel can beat. Every weight still gets a gradient."""

        @staticmethod
        def attend(values: Any, points: Any, weights: Any, **_: Any) -> Any:
            others = tf.reduce_mean(points) + tf.reduce_mean(weights)
            return tf.reshape(values, [ENCODER.images, -1, _WIDTH]) + others

    kinds = tf_roi.layers.DeformableAttention, WithGathers, WithoutSampling
    return kinds[_FORMS.index(form)](
        num_heads=ENCODER.heads, points_per_level=ENCODER.points_per_level
    )


def _prepare(form: str, compiles: bool) -> tuple[int, list[np.ndarray]]:
    """Returns the first step's peak memory, and its result and gradient of the inputs."""
    import keras
    import tensorflow as tf

    keras.utils.set_random_seed(0)
    rng, centres = np.random.default_rng(0), np.float32(pixel_centres(ENCODER.map_sizes)[None])
    attention = _attention(form)
    norms = [keras.layers.LayerNormalization() for _ in range(2)]
    dense = [keras.layers.Dense(_HIDDEN, "relu"), keras.layers.Dense(_WIDTH)]
    shape = (*centres.shape[:2], _WIDTH)
    attention.build(shape, shape)
    # As after some training, the points of each query lie some pixels from their first places.
    for layer, spread in ((attention.sampling_offsets, 0.1), (attention.attention_weights, 0.05)):
        layer.kernel.assign(spread * normal(rng, *layer.kernel.shape))

    @tf.function(jit_compile=compiles, autograph=False)
    def step(pixels: Any, embedding: Any, references: Any, upstream: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(pixels)
            attended = attention(
                pixels + embedding, pixels, references, map_sizes=ENCODER.map_sizes
            )
            middle = norms[0](pixels + attended)
            result = norms[1](middle + dense[1](dense[0](middle)))
        weights = [x for layer in (attention, *norms, *dense) for x in layer.trainable_weights]
        of_pixels, *of_weights = tape.gradient(result, [pixels, *weights], upstream)
        for weight, gradient in zip(weights, of_weights, strict=True):
            weight.assign_sub(1e-6 * gradient)
        return result, of_pixels

    arrays = normal(rng, *shape), normal(rng, *shape), centres, normal(rng, *shape)
    inputs = list(map(tf.constant, arrays))
    step.get_concrete_function(*inputs)
    global _step
    _step = functools.partial(step, *inputs)
    peak, found = peak_bytes(_step)
    return peak, [x.numpy() for x in found]


def _seconds() -> float:
    start = time.perf_counter()
    _step()
    return time.perf_counter() - start


def main() -> None:
    spawn = multiprocessing.get_context("spawn")
    with contextlib.ExitStack() as stack:
        processes = {
            way: stack.enter_context(ProcessPoolExecutor(1, spawn))
            for way in itertools.product(_FORMS, (False, True))
        }
        first = {way: own.submit(_prepare, *way).result() for way, own in processes.items()}
        rounds = [
            {way: own.submit(_seconds).result() for way, own in processes.items()}
            for _ in range(_ROUNDS)
        ]
    rows = []
    for (form, compiles), (peak, found) in first.items():
        if form != "No sampling":
            check_agreement(form, found, first["tf_roi", False][1], near_ties=True)
        seconds = statistics.median(own[form, compiles] for own in rounds)
        rows.append([form + ", XLA" * compiles, f"{seconds:.2f}", f"{peak / 1e6:.0f}"])
    print(report.markdown(["", "A step, in s", "Peak memory, in MB"], rows))
    print(f"\n{report.processor()}")


if __name__ == "__main__":
    main()
