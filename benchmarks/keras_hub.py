"""Times KerasHub's two layers beside our drop-ins: `python -m benchmarks.keras_hub`."""

import functools
import sys

import numpy as np

from benchmarks import report
from benchmarks.operators.suppression import WORKLOADS, NmsTask
from benchmarks.worker import time_round
from harness.boxes import random_boxes
from harness.peers import environments
from harness.peers.keras_hub import their_layers

_ROUNDS = 3


def main() -> None:
    sys.path.insert(0, str(environments.keras_hub_folder()))
    import tensorflow as tf

    from tf_roi.compat import keras_hub as ours

    suppression, encoder, generator = their_layers()
    task, rng = NmsTask(WORKLOADS["nms_retina"], False, 0), np.random.default_rng(0)
    anchors = generator("xyxy", 3, 7, 3, [0.5, 1, 2], 4)
    boxes = np.stack([random_boxes(rng, 20, (640, 640), (24, 400)) for _ in range(2)])
    races = {
        "Suppression, on nms_retina": (
            [kind("xyxy", False, 0.5, 0.05, 100) for kind in (suppression, ours.NonMaxSuppression)],
            [task.boxes[:, :, 0], task.scores],
        ),
        "Label encoder, two images of 640 pixels": (
            [kind(anchors, "xyxy") for kind in (encoder, ours.RetinaNetLabelEncoder)],
            [np.zeros((2, 640, 640, 3), "f"), boxes, rng.integers(80, size=(2, 20)).astype("f")],
        ),
    }
    rows = []
    for name, (layers, arrays) in races.items():
        inputs = list(map(tf.constant, arrays))
        ways = [
            functools.partial(tf.function(layer, jit_compile=compiles), *inputs)
            for layer in layers
            for compiles in (False, True)
        ]
        for run in ways:
            run()  # Tracing and compiling are not timed.
        medians = np.median([list(map(time_round, ways)) for _ in range(_ROUNDS)], axis=0)
        seconds = medians.reshape(len(layers), -1).min(axis=1)
        rows.append(
            [name, *map(report.milliseconds, seconds), f"**{seconds[0] / seconds[1]:.1f}**"]
        )
    print(report.markdown(["Time in ms", "KerasHub", "tf_roi", "KerasHub / tf_roi"], rows))
    print(f"\n{report.processor()}")


if __name__ == "__main__":
    main()
