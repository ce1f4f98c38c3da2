"""Times a `fit` step of D-FINE Nano, with KerasHub's loss, with ours and with none.

`python -m benchmarks.d_fine` takes some minutes, and with `--xla` many more.
"""

import argparse
import sys
import time
from typing import Any

import numpy as np

from benchmarks import report
from harness.peers import d_fine, environments

_SIZE, _IMAGES, _OBJECTS = 320, 4, 10
_STEPS_OF_ROUND = 3
_LEARNING_STEPS = 400


def _detectors() -> dict[str, Any]:
    import keras_hub
    import tensorflow as tf

    from tf_roi.compat.keras_hub import DFineObjectDetector

    class NetworkAlone(DFineObjectDetector):
        """Its loss does no work, but reaches every output that the real one does."""

        def compute_loss(self, x: Any, y: Any, y_pred: Any, *_: Any, **__: Any) -> Any:
            return tf.add_n([tf.reduce_mean(output) for output in y_pred.values()])

    return {
        "The network alone": NetworkAlone,
        "tf_roi": DFineObjectDetector,
        "KerasHub": keras_hub.models.DFineObjectDetector,
    }


def _step_seconds(model: Any, batch: tuple[Any, Any], steps: int) -> list[float]:
    import keras

    times: list[float] = []

    def note(*_: Any, **__: Any) -> None:
        times.append(time.perf_counter())

    clock = keras.callbacks.LambdaCallback(on_train_batch_begin=note, on_train_batch_end=note)
    model.fit(d_fine.repeated(*batch, steps), shuffle=False, verbose=0, callbacks=[clock])
    return np.diff(times)[::2].tolist()


def _time_steps(compiles: bool, rounds: int) -> list[list[str]]:
    import keras

    images, truth = d_fine.painted_images(_IMAGES, _SIZE, _OBJECTS)
    runs, first_steps = {}, {}
    for name, kind in _detectors().items():
        keras.utils.set_random_seed(0)
        model = kind(d_fine.nano(_SIZE), 80, "xyxy")
        model.compile(jit_compile=compiles)
        targets = d_fine.as_keras_hub_needs(truth, _SIZE) if name == "KerasHub" else truth
        runs[name] = model, (images, targets)
        [first_steps[name]] = _step_seconds(*runs[name], 1)
        print(f"{name}: the first step took {first_steps[name]:.0f} s", file=sys.stderr)
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, own in seconds.items():
            if sum(own) < 30:  # More steps would not change so long a time by much.
                own += _step_seconds(*runs[name], _STEPS_OF_ROUND)
    medians = {name: np.median(own) for name, own in seconds.items()}
    return [
        [
            name + ", XLA" * compiles,
            f"{median:.2f}",
            f"{median / medians['tf_roi']:.2f}",
            f"{first_steps[name]:.0f}",
        ]
        for name, median in medians.items()
    ]


def _learn() -> list[list[str]]:
    detectors = _detectors()
    ours = d_fine.learn(detectors["tf_roi"], _LEARNING_STEPS)
    theirs = d_fine.learn(detectors["KerasHub"], _LEARNING_STEPS, d_fine.as_keras_hub_needs)
    return [["tf_roi", f"{ours:.2f}"], ["KerasHub", f"{theirs:.2f}"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xla", action="store_true", help="with jit_compile=True")
    parser.add_argument("--learn", action="store_true", help="train a small one with each instead")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    sys.path.insert(0, str(environments.keras_hub_folder()))
    if options.learn:
        print(report.markdown(["", f"AP50 after {_LEARNING_STEPS} steps"], _learn()))
    else:
        header = ["", "A step, in s", "Over tf_roi's", "The first step, in s"]
        print(report.markdown(header, _time_steps(options.xla, options.rounds)))
    print(f"\n{report.processor()}")


if __name__ == "__main__":
    main()
