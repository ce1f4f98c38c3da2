"""Where the time of the two Mask R-CNN workloads goes: `python -m benchmarks.detector_parts`."""

import argparse
import functools
import itertools
import os
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from benchmarks import run
from benchmarks.operators import detector
from benchmarks.operators.detector import (
    InferenceTask,
    TrainingTask,
    ours,
    program,
    stock_tensorflow,
)


def _medians(calls: list[Callable[[], Any]], rounds: int) -> np.ndarray:
    """Interleaved, after one call of each."""
    seconds = [[timeit.timeit(call, number=1) for call in calls] for _ in range(1 + rounds)]
    return np.median(seconds[1:], 0)


def time_parts(task: InferenceTask, steps: program.Steps, rounds: int) -> dict[str, float]:
    """A part's time is what it adds to a graph of all the parts before it."""
    parts, inputs = program.prepare(task, steps)
    names = [name for name, _ in parts(*inputs)]

    def first(count: int) -> Callable[[], Any]:
        traced = tf.function(lambda *x: dict(itertools.islice(parts(*x), count)), autograph=False)
        return functools.partial(traced, *inputs)

    totals = _medians([first(1 + number) for number in range(len(names))], rounds)
    return dict(zip(names, np.diff(np.maximum.accumulate(totals), prepend=0), strict=True))


def _learnt_layers() -> keras.Model:
    """Those of torchvision's maskrcnn_resnet50_fpn. The heads take their crops as inputs."""
    resnet = keras.applications.ResNet50(include_top=False, weights=None)
    stages = [f"conv{stage}_block{last}_out" for stage, last in ((5, 3), (4, 6), (3, 4), (2, 3))]

    def convolve(size: int, **settings: Any) -> Any:
        return layers.Conv2D(detector.CHANNELS, size, padding="same", **settings)

    merged: list[Any] = []
    for stage in stages:
        own = convolve(1)(resnet.get_layer(stage).output)
        merged.append(own + layers.UpSampling2D()(merged[-1]) if merged else own)
    pyramid = [convolve(3)(level) for level in merged]
    proposer = keras.Sequential([convolve(3, activation="relu"), layers.Conv2D(15, 1)])
    crops = [keras.Input((side, side, detector.CHANNELS)) for side in (7, 14)]
    box_head = [
        layers.Flatten(),
        *(layers.Dense(1024, "relu") for _ in range(2)),
        layers.Dense(5 * detector.CLASSES),
    ]
    mask_head = [convolve(3, activation="relu") for _ in range(4)]
    mask_head += [
        layers.Conv2DTranspose(detector.CHANNELS, 2, 2, activation="relu"),
        layers.Conv2D(detector.CLASSES, 1),
    ]
    heads = [keras.Sequential(own)(x) for own, x in zip((box_head, mask_head), crops, strict=True)]
    return keras.Model(
        [resnet.input, *crops], [*map(proposer, [pyramid[0][:, ::2, ::2], *pyramid]), *heads]
    )


def time_learnt_layers(task: InferenceTask) -> float:
    model, images = _learnt_layers(), len(task.counts)
    shapes = [(images, *detector.IMAGE_SIZE, 3)] + [
        (images * rows, side, side, detector.CHANNELS)
        for rows, side in ((task.head_rows, 7), (task.mask_rows, 14))
    ]

    @tf.function(autograph=False)
    def step(inputs: list[tf.Tensor]) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(inputs[1:])
            loss = tf.add_n([tf.reduce_mean(x) for x in model.call(inputs)])
        return (
            tape.gradient(loss, [*model.trainable_weights, *inputs[1:]]) if task.backward else loss
        )

    return _medians([functools.partial(step, list(map(tf.random.normal, shapes)))], 1)[0]


def draw(times: dict[str, dict[str, dict[str, float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, (title, by_library) in zip(figure.subplots(1, 2), times.items(), strict=True):
        for number, (label, parts) in enumerate(by_library.items()):
            values, places = (
                np.multiply(list(parts.values()), 1e3),
                np.arange(len(parts)) + 0.4 * number - 0.2,
            )
            bars = axes.barh(
                places, values, 0.38, color=("#1f6feb", "#8c959f")[number], label=label
            )
            axes.bar_label(bars, fmt=lambda x: f"{x:.{int(x < 10)}f}", padding=2, fontsize=8)
            axes.set_yticks(range(len(parts)), list(parts))
        axes.set(title=title, xlabel="ms", xmargin=0.1)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, default=Path("output/detector_parts.png"))
    parser.add_argument("--whole-model", action="store_true", help="time ResNet-50's layers too")
    options, threads = parser.parse_args(), len(os.sched_getaffinity(0))
    run.restart_reusing_memory()
    times = {}
    for title, task in (
        ("Training step", TrainingTask(True, threads)),
        ("Inference", InferenceTask(False, threads)),
    ):
        stock = stock_tensorflow.Steps() if task.backward else stock_tensorflow.GatheringSteps()
        own = times[title] = {
            "tf_roi": time_parts(task, ours.Steps(), 25),
            "Stock TensorFlow": time_parts(task, stock, 5),
        }
        layers_seconds = time_learnt_layers(task) if options.whole_model else None
        for label, parts in own.items():
            total = sum(parts.values())
            print(
                f"{title}, {label}: {total * 1e3:.1f} ms.",
                {k: round(float(x) * 1e3, 1) for k, x in parts.items()},
            )
            if layers_seconds:
                share = total / (total + layers_seconds)
                print(f"  {share:.1%} of the whole, with {layers_seconds:.1f} s of layers")
    draw(times, options.chart)


if __name__ == "__main__":
    main()
