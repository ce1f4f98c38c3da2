"""Average precision as a Keras metric."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core import arguments, gradients
from tf_roi.families.scoring import objects
from tf_roi.families.scoring.curves import Curves
from tf_roi.families.scoring.objects import Fields
from tf_roi.families.scoring.settings import AreaRanges, Settings
from tf_roi.families.scoring.tally import Tally


@keras.saving.register_keras_serializable(package="tf_roi")
class MeanAveragePrecision(keras.metrics.Metric):
    """COCO's average precision and recall, as pycocotools computes them.

    `update_state(y_true, y_pred)` takes a batch, or one image without its B.

    - `y_true` is Keras's dict of `"boxes"` `[B, G, 4]` and `"labels"` `[B, G]`, ragged or padded
      with the label -1. It may also have `"is_crowd"` and `"areas"`, both `[B, G]`.
    - `y_pred` is `Detections`; or a dict of its `"boxes"`, `"scores"`, `"labels"` and optional
      `"counts"`; or the dict that KerasHub's detectors predict.
    - With `of="masks"`, both have `"masks"`: bitmaps `[B, N, H, W]`. Those of `y_pred` may instead
      be small probabilities that span their boxes, or lists from `tf_roi.encode_masks`.

    `result()` has `AP`, `AP50`, `AP75`, `AP_small`, `AP_medium`, `AP_large`, `AR1`, `AR10`,
    `AR100`, `AR_small`, `AR_medium` and `AR_large`. One that no true object counts for is -1.

    Its state grows, so XLA cannot compile a step that uses it. `tf_roi.callbacks.Evaluate` scores
    such a model from outside.

    Args:
        box_format: Of all boxes; any that `box_iou` takes.
        of: `"boxes"` or `"masks"`.
        iou_thresholds: Up to 32. By default, the ten from 0.5 to 0.95.
        max_detections: How many of an image's best detections of each class count. Each gives an
            `AR`, and every other number uses the largest.
        area_ranges: A dict from a name to `(least, most)`, in place of COCO's three sizes.
        name: A name for the metric.

    Example:

    >>> metric = tf_roi.metrics.MeanAveragePrecision(box_format="xyxy")
    >>> truth = {"boxes": [[[0, 0, 10, 10]]], "labels": [[3]]}
    >>> metric.update_state(truth, {"boxes": [[[0, 0, 10, 7]]], "scores": [[0.9]], "labels": [[3]]})
    >>> [float(metric.result()[name]) for name in ("AP", "AP50", "AP75", "AP_large")]
    [0.5, 1.0, 0.0, -1.0]
    """

    def __init__(
        self,
        *,
        box_format: str,
        of: str = "boxes",
        iou_thresholds: float | Sequence[float] | None = None,
        max_detections: int | Sequence[int] = (1, 10, 100),
        area_ranges: AreaRanges | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        self._tally = Tally(Settings(box_format, of, iou_thresholds, max_detections, area_ranges))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self._tally.settings.config()

    @tf.autograph.experimental.do_not_convert
    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        if sample_weight is not None:
            raise ValueError("average precision has no weights, so sample_weight must be None")
        shared = ["boxes", "labels"] + ["masks"] * self._tally.settings.has_masks
        batch = (
            objects.pick_fields("y_true", y_true, shared, ["is_crowd", "areas"]),
            objects.pick_fields("y_pred", y_pred, [*shared, "scores"], ["counts"]),
        )
        replica = tf.distribute.get_replica_context()
        if replica is None or replica.num_replicas_in_sync == 1:
            self._add(*batch)
        else:
            replica.merge_call(self._add_of_replicas, (_as_tensors(*batch),))

    def _add_of_replicas(self, strategy: tf.distribute.Strategy, batches: Any) -> None:
        """In their order, which decides among equal scores."""
        if len(strategy.extended.worker_devices) < strategy.num_replicas_in_sync:
            raise ValueError(
                "MeanAveragePrecision would see only this worker's batches. With several workers, "
                "use tf_roi.callbacks.Evaluate"
            )
        for batch in strategy.experimental_local_results(batches):
            self._add(*batch)

    def _add(self, *batch: Fields) -> None:
        if tf.executing_eagerly():
            self._tally.add(*batch)
            return
        tensors = _as_tensors(*batch)
        _on_host(lambda *flat: self._tally.add(*tf.nest.pack_sequence_as(tensors, flat)), tensors)

    @tf.autograph.experimental.do_not_convert
    def result(self) -> dict[str, tf.Tensor]:
        def compute() -> dict[str, tf.Tensor]:
            means = self._tally.curves().means()
            return {name: tf.constant(mean, self.dtype) for name, mean in means.items()}

        if tf.executing_eagerly():
            return compute()
        names = list(Curves.of_nothing(self._tally.settings).means())
        values = _on_host(lambda: list(compute().values()), results=[self.dtype] * len(names))
        return {name: tf.reshape(value, []) for name, value in zip(names, values, strict=True)}

    def reset_state(self) -> None:
        self._tally.clear() if tf.executing_eagerly() else _on_host(self._tally.clear)

    def result_by_class(self) -> dict[int, dict[str, float]]:
        """Returns the numbers of `result` for each label that has a true object."""
        curves = self._tally.curves()
        numbers = curves.by_class()
        return {
            label: {name: float(own[row]) for name, own in numbers.items()}
            for row, label in enumerate(curves.classes.tolist())
        }

    def precision_curves(self) -> dict[int, np.ndarray]:
        """Returns `[thresholds, 101]` for each such label: precisions at recalls from 0 to 1."""
        curves = self._tally.curves()
        return dict(zip(curves.classes.tolist(), np.array(curves.precisions[:, 0]), strict=True))


def _as_tensors(*batch: Fields) -> list[Fields]:
    def convert(name: str, value: Any) -> Any:
        is_ragged = isinstance(value, tf.RaggedTensor)
        return value if is_ragged else arguments.to_tensor(name, value, tf.float64)

    return [
        {field: convert(f"{name}'s {field}", value) for field, value in fields.items()}
        for name, fields in zip(("y_true", "y_pred"), batch, strict=True)
    ]


def _on_host(function: Any, inputs: Any = (), results: Sequence[str] = ()) -> list[tf.Tensor]:
    """Has the graph call `function`. A graph makes such calls in the order of its program."""
    if _tf_private.is_compiling():
        raise ValueError(
            "MeanAveragePrecision's state grows, so XLA cannot compile a step that uses it. Take "
            "it out of the model, and pass it to tf_roi.callbacks.Evaluate. Or compile the model "
            "with jit_compile=False"
        )
    with gradients.on_host():
        return tf.py_function(function, tf.nest.flatten(inputs), list(results))
