"""Trains the detector with `fit`, and goes on from the last finished epoch if there is one."""

import json
import resource
import statistics
import sys
import time
from argparse import Namespace
from typing import Any

import keras
import tensorflow as tf

from examples.faster_rcnn import backbone, data
from examples.faster_rcnn.labels import Example
from examples.faster_rcnn.model import MaskRCNN, fit_max_detections, fit_pyramid

_BATCH_SIZE = 2
_LEARNING_RATE = 3e-4


class _Stopwatch(keras.callbacks.Callback):
    def on_train_begin(self, logs: Any = None) -> None:
        self.seconds: list[float] = []

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.start = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.seconds.append(time.perf_counter() - self.start)

    def on_train_end(self, logs: Any = None) -> None:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(
            f"Median step: {statistics.median(self.seconds) * 1e3:.0f} ms. Peak memory: {peak} MiB."
        )


def train(examples: list[Example], classes: list[str], options: Namespace) -> MaskRCNN:
    """The model that it returns is in float32, whatever it was trained in."""
    keras.utils.set_random_seed(options.seed)
    tf.config.experimental.enable_op_determinism()
    strides, sizes = fit_pyramid(data.box_sides(examples, options.long_side))
    print(f"Strides {strides}, with anchors of the sizes {sizes}.")
    settings = len(classes), options.long_side, strides, sizes, data.has_masks(examples)

    def build(precision: str) -> MaskRCNN:
        keras.config.set_dtype_policy(precision)
        return MaskRCNN(
            *settings, options.seed, options.pooler == "stock", fit_max_detections(examples)
        )

    trained = build(options.precision)
    _fit(trained, examples, classes, options)
    model = build("float32")
    model.set_weights(trained.get_weights())
    return model


def _fit(model: MaskRCNN, examples: list[Example], classes: list[str], options: Namespace) -> None:
    epoch_steps = -(-len(examples) // _BATCH_SIZE)
    steps = options.epochs * epoch_steps
    warm_up = steps // 20 + 1
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps, warmup_target=_LEARNING_RATE, warmup_steps=warm_up
    )
    model.compile(
        keras.optimizers.Adam(schedule, global_clipnorm=10), jit_compile=options.jit_compile
    )
    model.optimizer.build(model.trainable_weights)

    checkpoint, record = options.output / "checkpoint.weights.h5", options.output / "settings.json"
    settings = {
        key: str(value)
        for key, value in vars(options).items()
        if key not in ("output", "test_split", "routes")
    }
    text = json.dumps(settings | {"classes": classes, "images": len(examples)}, indent=1)
    if checkpoint.exists():
        if not record.exists() or record.read_text() != text:
            raise SystemExit(
                f"{options.output} holds a run with other settings. Pass another --output."
            )
        model.load_weights(checkpoint)
        print(f"Resuming after step {int(model.steps_done)} of {steps}.")
    elif options.weights != "none":
        backbone.load_weights(model.backbone, options.weights)
    record.write_text(text)

    def save(epoch: int, logs: Any) -> None:
        # Under another name first, so that an interruption never leaves half a checkpoint.
        unfinished = checkpoint.with_name("unfinished.weights.h5")
        model.save_weights(unfinished)
        unfinished.replace(checkpoint)

    done = int(model.steps_done)
    if done < steps:
        canvas = data.canvas_for(examples, options.long_side, model.coarsest_stride)
        remaining = _BATCH_SIZE, range(done, steps), options.seed
        model.fit(
            data.batches(examples, classes, options.long_side, canvas, *remaining),
            epochs=options.epochs,
            initial_epoch=done // epoch_steps,
            steps_per_epoch=epoch_steps,
            shuffle=False,
            verbose=1 if sys.stdout.isatty() else 2,
            callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=save), _Stopwatch()],
        )
